//! A run in a scratch folder, and clients that wait for what its holder says.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use dogwatch_holder::folder::{FORMAT, Launch, RunFolder, Size};
use dogwatch_holder::protocol::{self, Decoder, Frame, FromHolder, Screen, ToHolder, VERSION};
use dogwatch_holder::record::Entry;
use dogwatch_holder::spool::{Mark, Reader};
use dogwatch_os::{Native, ProcessId, Processes, Signal};

/// Only turns a hang into a failure.
pub const TIMEOUT: Duration = Duration::from_secs(60);
pub const SIZE: Size = Size { cols: 80, rows: 24 };

pub fn this_program(command: &str, folder: &RunFolder) -> Command {
    let mut program = Command::new(std::env::current_exe().unwrap());
    program.arg(command).arg(folder.path());
    program
}

pub fn launch(script: &str, terminal: Option<Size>) -> Launch {
    Launch {
        format: FORMAT,
        program: "/bin/sh".into(),
        args: vec!["-c".into(), script.into()],
        env: [("PATH".into(), "/usr/bin:/bin".into())].into(),
        cwd: "/".into(),
        terminal,
        opening: String::new(),
        open_files: None,
        attributes: Default::default(),
    }
}

pub struct Run {
    pub folder: RunFolder,
    pub holder: Child,
    _scratch: tempfile::TempDir,
}

impl Run {
    pub fn on_pipes(script: &str) -> Self {
        Self::start(&launch(script, None))
    }

    pub fn on_terminal(script: &str) -> Self {
        Self::start(&launch(script, Some(SIZE)))
    }

    pub fn start(launch: &Launch) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let folder = RunFolder::new(scratch.path());
        folder.write_launch(launch).unwrap();
        let mut holder = this_program("hold", &folder).stdout(Stdio::piped()).spawn().unwrap();
        let mut announcement = String::new();
        holder.stdout.take().unwrap().read_to_string(&mut announcement).unwrap();
        assert_eq!(announcement.lines().count(), 1);
        Self { folder, holder, _scratch: scratch }
    }

    pub fn entries(&self) -> Vec<Entry> {
        let (reader, mut mark, mut entries) = (Reader::new(&self.folder), Mark::default(), Vec::new());
        loop {
            let batch = reader.read(mark).unwrap();
            entries.extend(batch.records.into_iter().map(|record| record.entry));
            if !batch.more {
                return entries;
            }
            mark = batch.mark;
        }
    }

    pub fn agent(&self) -> ProcessId {
        let Entry::Started { child, .. } = self.entries().remove(0) else {
            panic!("the agent did not start")
        };
        child
    }

    pub fn signal_agent(&self, signal: Signal) {
        Native.signal(&self.agent(), signal).unwrap();
    }

    pub fn wait_for<T>(&self, find: impl Fn(Entry) -> Option<T>) -> T {
        // A holder that has already left has written all that it will.
        let mut notices = Client::connect(&self.folder, &ToHolder::Supervise { version: VERSION });
        loop {
            if let Some(found) = self.entries().into_iter().find_map(&find) {
                return found;
            }
            let client = notices.as_mut().unwrap_or_else(|| panic!("not among {:?}", self.entries()));
            if client.next().is_none() {
                notices = None;
            }
        }
    }

    pub fn wait_for_entry(&self, wanted: &Entry) {
        self.wait_for(|entry| (entry == *wanted).then_some(()));
    }

    /// Waits for the holder to leave, and returns all records after the first.
    pub fn finish(&mut self) -> Vec<Entry> {
        assert!(wait_for_exit(&mut self.holder).success());
        assert!(!self.folder.socket().exists());
        self.entries().split_off(1)
    }

    pub fn supervise(&self) -> Client {
        let mut client = Client::connect(&self.folder, &ToHolder::Supervise { version: VERSION }).unwrap();
        assert!(matches!(client.next(), Some(Frame::Message(FromHolder::Hello { .. }))));
        client
    }

    pub fn view(&self, size: Size) -> Client {
        let mut client = Client::connect(&self.folder, &ToHolder::View { version: VERSION, size }).unwrap();
        client.wait_for_message(&FromHolder::Repaint);
        client
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let batch = Reader::new(&self.folder).read(Mark::default()).unwrap_or_default();
        if let Some(Entry::Started { child, .. }) = batch.records.first().map(|record| &record.entry) {
            let _ = Native.signal(child, Signal::KILL);
        }
        let _ = self.holder.kill();
        let _ = self.holder.wait();
    }
}

pub fn wait_for_exit(child: &mut Child) -> ExitStatus {
    if let Some(id) = Native.identify(child.id()).unwrap() {
        Native.wait_for_exit(&id, TIMEOUT);
        assert!(!Native.is_alive(&id).unwrap(), "the process did not exit");
    }
    child.wait().unwrap()
}

pub struct Client {
    stream: UnixStream,
    decoder: Decoder,
    /// All raw bytes so far.
    pub shown: Vec<u8>,
}

impl Client {
    fn connect(folder: &RunFolder, introduction: &ToHolder) -> Option<Self> {
        let mut stream = dogwatch_os::socket::connect(&folder.socket()).ok()?;
        stream.set_read_timeout(Some(TIMEOUT)).ok()?;
        stream.write_all(&protocol::encode_message(introduction)).ok()?;
        Some(Self { stream, decoder: Decoder::default(), shown: Vec::new() })
    }

    pub fn send(&mut self, message: &ToHolder) {
        self.stream.write_all(&protocol::encode_message(message)).unwrap();
    }

    pub fn write(&mut self, id: u64, text: &str, unless_changed: Option<u64>) {
        self.send(&ToHolder::Write { id, text: text.into(), unless_changed });
    }

    pub fn press(&mut self, keys: &str) {
        self.stream.write_all(&protocol::encode_bytes(keys.as_bytes())).unwrap();
    }

    /// `None` once the holder has hung up.
    pub fn next(&mut self) -> Option<Frame<FromHolder>> {
        loop {
            if let Some(frame) = self.decoder.pop().unwrap() {
                if let Frame::Bytes(bytes) = &frame {
                    self.shown.extend(bytes);
                }
                return Some(frame);
            }
            let mut bytes = [0; 8192];
            match self.stream.read(&mut bytes) {
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {
                    panic!("the holder is silent")
                }
                Ok(0) | Err(_) => return None,
                Ok(length) => self.decoder.push(&bytes[..length]),
            }
        }
    }

    pub fn wait_for_message(&mut self, wanted: &FromHolder) {
        while self.next().expect("the holder hung up") != Frame::Message(wanted.clone()) {}
    }

    pub fn wait_for_screen(&mut self, wanted: impl Fn(&Screen) -> bool) -> Screen {
        loop {
            match self.next().expect("the holder hung up") {
                Frame::Message(FromHolder::Screen(screen)) if wanted(&screen) => return screen,
                _ => {}
            }
        }
    }

    pub fn has_shown(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.shown).contains(text)
    }

    pub fn wait_for_output(&mut self, text: &str) {
        while !self.has_shown(text) {
            self.next().expect("the holder hung up");
        }
    }
}
