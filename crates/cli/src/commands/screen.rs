//! A session's terminal, for a viewer that is not this command's own terminal.

use dogwatch_api::Mode;
use dogwatch_holder::folder::{RunFolder, Size};
use tokio::net::UnixStream;

use super::client::Interface;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};

pub enum Screen {
    OfTheAgent(RunFolder),
    OfItsClient(Box<Interface>),
}

impl Screen {
    pub async fn open(connection: &Connection, session: &str, size: Size) -> Outcome<Self> {
        let none = || Failure::new("it has no terminal just now");
        // Looking must wake nobody.
        connection.client.session(session).await?.holder_pid.ok_or_else(none)?;
        let attachment = connection.client.attach(session).await?;
        let run = RunFolder::new(&attachment.folder);
        if run.launch()?.terminal.is_some() || attachment.session.mode == Mode::Headless {
            return Ok(Self::OfTheAgent(run));
        }
        let interface = Interface::open(connection, &attachment.session, &run, size).await?;
        Ok(Self::OfItsClient(interface.ok_or_else(none)?.into()))
    }

    /// To its holder.
    pub async fn connect(&self) -> Outcome<UnixStream> {
        let path = match self {
            Self::OfTheAgent(folder) => folder.socket(),
            Self::OfItsClient(interface) => interface.folder.socket(),
        };
        let holder = tokio::task::spawn_blocking(move || dogwatch_os::socket::connect(&path)).await??;
        holder.set_nonblocking(true)?;
        Ok(UnixStream::from_std(holder)?)
    }

    /// Fails with a client's last words, if it had failed by itself.
    pub async fn close(self) -> Outcome {
        let Self::OfItsClient(interface) = self else { return Ok(()) };
        let complaint = tokio::task::spawn_blocking(move || interface.close()).await??;
        complaint.map_or(Ok(()), |words| Err(Failure::new(words)))
    }
}
