//! What follows from each handler's types: its operation in the OpenAPI document, and how another host's answer to it
//! is read. So neither can differ from the handler.

use std::marker::PhantomData;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::handler::Handler;
use axum::http::{HeaderMap, Method, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use axum::{Extension, Json, Router, middleware};
use dogwatch_api as api;
use dogwatch_core::Power;
use dogwatch_remote::qualify::{self, Qualify};
use futures_util::{Stream, StreamExt};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Api, authority};
use crate::problem::Problem;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Routes {
    pub router: Router<Arc<Api>>,
    /// Only when the document is wanted, since the command line builds a router for each read.
    document: Option<Document>,
    pub qualifiers: Qualifiers,
}

/// One for each route that answers with JSON.
#[derive(Default)]
pub struct Qualifiers(Vec<(Method, String, Qualifier)>);

/// Takes another host's answer and that host's name. `None` if the answer is not of the route's type.
pub type Qualifier = fn(&[u8], &str) -> Option<Vec<u8>>;

pub struct Document {
    paths: Value,
    schemas: SchemaGenerator,
}

pub struct Operation<'a> {
    path: &'a str,
    fields: Value,
    schemas: &'a mut SchemaGenerator,
}

impl Routes {
    pub fn new(is_described: bool) -> Self {
        let settings =
            SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
        let document =
            is_described.then(|| Document { paths: json!({}), schemas: settings.into_generator() });
        Self { router: Router::new(), document, qualifiers: Qualifiers::default() }
    }

    /// A route that names no power is a read if it is a GET, and is otherwise closed to agents.
    pub fn add<H, T, Parts>(self, method: Method, path: &str, summary: &str, handler: H) -> Self
    where
        H: Handler<T, Arc<Api>> + Described<Parts>,
        T: 'static,
    {
        let power = if method == Method::GET { Power::Read } else { Power::Administer };
        self.act(power, method, path, summary, handler)
    }

    pub fn act<H, T, Parts>(
        mut self,
        power: Power,
        method: Method,
        path: &str,
        summary: &str,
        handler: H,
    ) -> Self
    where
        H: Handler<T, Arc<Api>> + Described<Parts>,
        T: 'static,
    {
        if let Some(Document { paths, schemas }) = &mut self.document {
            let mut operation =
                Operation { path, fields: json!({"summary": summary, "parameters": []}), schemas };
            H::describe(&mut operation);
            paths[path][method.as_str().to_lowercase()] = operation.fields;
        }
        self.qualifiers.0.extend(H::QUALIFIER.map(|qualifier| (method.clone(), path.to_owned(), qualifier)));
        if let Ok(method) = MethodFilter::try_from(method) {
            // Anybody may read, and reads are served without a daemon too.
            let route = match (power, on(method, handler)) {
                (Power::Read, route) => route,
                (_, route) => route.route_layer(middleware::from_fn_with_state(power, authority::gate)),
            };
            self.router = self.router.route(path, route);
        }
        self
    }

    pub fn into_document(self) -> Option<Value> {
        let Document { paths, mut schemas } = self.document?;
        let mut document = json!({
            "openapi": "3.1.0",
            "info": {"title": "dogwatch", "version": env!("CARGO_PKG_VERSION")},
            "paths": paths,
            "components": {
                "schemas": schemas.take_definitions(true),
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": "Over TCP only."}},
            },
            "security": [{"token": []}],
        });
        document["paths"]["/healthz"]["get"]["security"] = json!([]);
        Some(document)
    }
}

impl Qualifiers {
    /// `route` is the path's segments after the API's prefix. As in the router, a fixed segment beats a placeholder.
    pub fn find(&self, method: &Method, route: &[&str]) -> Option<Qualifier> {
        let matching = self.0.iter().filter(|(of_route, path, _)| {
            let pattern = path.strip_prefix(api::PREFIX).unwrap_or_default().split('/').skip(1);
            let fits = |(wanted, given): (&str, &&str)| wanted.starts_with('{') || wanted == *given;
            of_route == method && pattern.clone().count() == route.len() && pattern.zip(route).all(fits)
        });
        matching.min_by_key(|(_, path, _)| path.matches('{').count()).map(|(_, _, qualifier)| *qualifier)
    }
}

impl Operation<'_> {
    fn parameter(&mut self, parameter: Value) {
        self.fields["parameters"].as_array_mut().into_iter().for_each(|all| all.push(parameter.clone()));
    }

    fn answer(&mut self, status: &str, description: &str, kind: &str, schema: impl Serialize) {
        self.fields["responses"][status] =
            json!({"description": description, "content": {kind: {"schema": schema}}});
    }
}

/// A handler's argument.
pub trait HandlerInput {
    fn describe(_: &mut Operation<'_>) {}
}

/// A handler's result.
pub trait HandlerOutput {
    const QUALIFIER: Option<Qualifier> = None;

    fn describe(operation: &mut Operation<'_>);
}

pub trait Described<Parts> {
    const QUALIFIER: Option<Qualifier>;

    fn describe(operation: &mut Operation<'_>);
}

macro_rules! describe_handlers {
    ($($part:ident),*) => {
        impl<H, Work, $($part: HandlerInput),*> Described<($($part,)*)> for H
        where
            H: FnOnce($($part),*) -> Work,
            Work: Future<Output: HandlerOutput>,
        {
            const QUALIFIER: Option<Qualifier> = <Work::Output as HandlerOutput>::QUALIFIER;

            fn describe(operation: &mut Operation<'_>) {
                $($part::describe(operation);)*
                Work::Output::describe(operation);
            }
        }
    };
}

describe_handlers!();
describe_handlers!(A);
describe_handlers!(A, B);
describe_handlers!(A, B, C);
describe_handlers!(A, B, C, D);

impl<T> HandlerInput for State<T> {}
impl<T> HandlerInput for Extension<T> {}
impl HandlerInput for HeaderMap {}

impl<T: JsonSchema> HandlerInput for Path<T> {
    fn describe(operation: &mut Operation<'_>) {
        let whole = T::json_schema(operation.schemas).to_value();
        let names = operation.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        for (place, name) in names.enumerate() {
            let schema = whole["prefixItems"].get(place).unwrap_or(&whole);
            operation.parameter(json!({"name": name, "in": "path", "required": true, "schema": schema}));
        }
    }
}

impl<T: JsonSchema> HandlerInput for Query<T> {
    fn describe(operation: &mut Operation<'_>) {
        let whole = T::json_schema(operation.schemas).to_value();
        for (name, schema) in whole["properties"].as_object().into_iter().flatten() {
            let required = whole["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            operation.parameter(json!({"name": name, "in": "query", "required": required, "schema": schema}));
        }
    }
}

impl<T: JsonSchema> HandlerInput for Json<T> {
    fn describe(operation: &mut Operation<'_>) {
        let schema = operation.schemas.subschema_for::<T>();
        operation.fields["requestBody"] =
            json!({"required": true, "content": {"application/json": {"schema": schema}}});
    }
}

impl<T: JsonSchema + Serialize + DeserializeOwned + Qualify> HandlerOutput for Json<T> {
    const QUALIFIER: Option<Qualifier> = Some(qualify::json::<T>);

    fn describe(operation: &mut Operation<'_>) {
        let schema = operation.schemas.subschema_for::<T>();
        operation.answer("200", "Success", "application/json", schema);
    }
}

impl<T: HandlerOutput> HandlerOutput for Result<T, Problem> {
    const QUALIFIER: Option<Qualifier> = T::QUALIFIER;

    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
        let schema = operation.schemas.subschema_for::<api::Problem>();
        operation.answer("default", "A refusal or a failure", "application/json", schema);
    }
}

/// Server-sent events, each with the JSON of a `T`.
pub struct Events<T>(Response, PhantomData<T>);

impl<T: Serialize> Events<T> {
    /// Each comes with its id, if the stream can be resumed.
    pub fn new(items: impl Stream<Item = (Option<i64>, T)> + Send + 'static) -> Self {
        let event = |(id, item): (Option<i64>, T)| {
            id.into_iter().fold(Event::default(), |event, id| event.id(id.to_string())).json_data(item)
        };
        Self(Sse::new(items.map(event)).into_response(), PhantomData)
    }
}

impl<T> IntoResponse for Events<T> {
    /// The header keeps nginx from holding events back.
    fn into_response(self) -> Response {
        ([("x-accel-buffering", "no")], self.0).into_response()
    }
}

impl<T: JsonSchema> HandlerOutput for Events<T> {
    fn describe(operation: &mut Operation<'_>) {
        let schema = operation.schemas.subschema_for::<T>();
        operation.answer(
            "200",
            "Server-sent events, each with this as its data",
            "text/event-stream",
            schema,
        );
    }
}

pub struct OpenMetrics(pub String);

impl IntoResponse for OpenMetrics {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, OPEN_METRICS)], self.0).into_response()
    }
}

impl HandlerOutput for OpenMetrics {
    fn describe(operation: &mut Operation<'_>) {
        operation.answer("200", "For Prometheus", OPEN_METRICS, json!({"type": "string"}));
    }
}
