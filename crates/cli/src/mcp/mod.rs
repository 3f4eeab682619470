//! `dogwatch mcp`: the tools of [`tools`] on standard input and output. Only this file knows rmcp.

mod calls;
mod tools;

use std::time::Duration;

use dogwatch_agents::McpServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::task::LocalSet;

use self::calls::Handler;
use self::tools::{Call, Effect};
use crate::client::connection::Connection;
use crate::commands::follow::alongside;
use crate::failure::Outcome;

/// Some clients give up on a call after a minute without progress.
const BETWEEN_PROGRESS: Duration = Duration::from_secs(5);
const BEFORE_PROGRESS: Duration = Duration::from_secs(1);

pub async fn serve(connection: Connection, team: Option<String>) -> Outcome {
    let server = Server(Handler { connection, team });
    let serving = async {
        match server.serve(rmcp::transport::stdio()).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => Ok(started?.waiting().await.map(drop)?),
        }
    };
    LocalSet::new().run_until(serving).await
}

struct Server(Handler);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(McpServer::NAME, env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = tools::all().into_iter().map(|tool| {
            let hints = ToolAnnotations::new()
                .read_only(tool.effect == Effect::Reads)
                .destructive(tool.effect == Effect::Discards);
            Tool::new(tool.name, tool.description, tool.schema).with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown =
            || ErrorData::invalid_params(format!("there is no tool named {:?}", request.name), None);
        let call = Call::parse(&request.name, request.arguments.unwrap_or_default()).ok_or_else(unknown)?;
        let work = async { self.0.execute(call?).await };
        // A cancelled call ends only the wait. The team works on.
        let outcome = context.ct.run_until_cancelled(alongside(work, report_progress(&context))).await;
        Ok(match outcome.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))? {
            Ok(result) => CallToolResult::structured(result),
            Err(failure) => CallToolResult::error(vec![ContentBlock::text(failure.into_sentence())]),
        }
        .into())
    }
}

async fn report_progress(context: &RequestContext<RoleServer>) {
    let Some(token) = context.meta.get_progress_token() else { return };
    let mut waited = BEFORE_PROGRESS;
    tokio::time::sleep(BEFORE_PROGRESS).await;
    loop {
        let progress = ProgressNotificationParam::new(token.clone(), waited.as_secs_f64())
            .with_message(format!("waiting for {}", crate::output::render::span(waited.as_secs())));
        if context.peer.notify_progress(progress).await.is_err() {
            return;
        }
        tokio::time::sleep(BETWEEN_PROGRESS).await;
        waited += BETWEEN_PROGRESS;
    }
}
