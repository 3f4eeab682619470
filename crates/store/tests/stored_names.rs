//! The names under which things are stored. Released data must open in every later release.

use std::fmt::Write;

use dogwatch_core::*;
use serde_reflection::{ContainerFormat, Format, Named, Tracer, TracerConfig, VariantFormat};

/// Renaming or removing a name here would make stored rows lose that value, and needs a migration. A new field
/// needs a serde default. A new variant makes older releases leave the row alone.
#[test]
fn every_stored_name_is_pinned() {
    let a_time = "2000-01-01T00:00:00Z";
    let config = TracerConfig::default().is_human_readable(true).default_borrowed_str_value(a_time);
    let mut tracer = Tracer::new(config.default_string_value(a_time.to_owned()));
    macro_rules! trace {
        ($($name:ty),*) => { $(tracer.trace_simple_type::<$name>().expect(stringify!($name));)* };
    }
    // The tracer follows one variant of an inner enum, and fails below for one that isn't listed first.
    trace!(
        State,
        Reason, Mode, Origin, WorkStatus, Guard, Remedy, Need, Own, Source, Fault, Owner, Cap, PromptBox
    );
    trace!(
        MessageStatus,
        Sender, Actor, Activity, Reading, TurnOutcome, Turn, Goal, Stage, Phase, Answer, Action
    );
    trace!(Reaction, Mergeability, PullStatus, PullAlertKind, WindDown, RemovalTrigger, WorktreeOrder);
    trace!(RemoteMessageKind, Transmission, EventKind, CommandEffect, Fallback);
    trace!(JobState, JobReason, CheckEnd, Task, JobStage, BaseCheck, MergeProgress, Result<(), String>);
    trace!(StoredSession, Message, RemoteMessage, Contact, Job, Batch);

    let mut schema = String::new();
    for (name, container) in tracer.registry().unwrap() {
        let body = match container {
            ContainerFormat::Struct(named) => fields(&named, "\n  "),
            ContainerFormat::NewTypeStruct(inner) => format!(" {}", spell(&inner)),
            ContainerFormat::Enum(variants) => variants.values().map(variant).collect(),
            other => format!(" {other:?}"),
        };
        writeln!(schema, "{name}{body}").unwrap();
    }
    insta::assert_snapshot!(schema);
}

fn fields(named: &[Named<Format>], separator: &str) -> String {
    named.iter().map(|field| format!("{separator}{}: {}", field.name, spell(&field.value))).collect()
}

fn variant(Named { name, value }: &Named<VariantFormat>) -> String {
    let content = match value {
        VariantFormat::Unit => String::new(),
        VariantFormat::NewType(inner) => format!(" {}", spell(inner)),
        VariantFormat::Struct(named) => fields(named, "\n      "),
        other => format!(" {other:?}"),
    };
    format!("\n  | {name}{content}")
}

fn spell(format: &Format) -> String {
    match format {
        Format::TypeName(name) => name.clone(),
        Format::Option(inner) => format!("{}?", spell(inner)),
        Format::Seq(inner) => format!("[{}]", spell(inner)),
        Format::Map { key, value } => format!("{{{}: {}}}", spell(key), spell(value)),
        Format::Tuple(parts) => format!("({})", parts.iter().map(spell).collect::<Vec<_>>().join(", ")),
        other => format!("{other:?}").to_lowercase(),
    }
}
