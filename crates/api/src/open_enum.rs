//! Enums that travel as strings, and that can hold a value which only a newer release knows.

use schemars::{Schema, json_schema};

/// Defines an enum with a wire name for each variant, and an `Unknown` variant for any other string.
///
/// `Name: core::Type` also converts to and from a core enum with the same variants. Both conversions are exhaustive
/// matches, so a new variant in the core fails to compile until it has a wire name.
macro_rules! open_enum {
    ($(#[doc = $doc:literal])* $name:ident: $core:ty { $($(#[$meta:meta])* $variant:ident = $word:literal,)* }) => {
        open_enum! { $(#[doc = $doc])* $name { $($(#[$meta])* $variant = $word,)* } }

        impl From<$core> for $name {
            fn from(value: $core) -> Self {
                match value {
                    $(<$core>::$variant => Self::$variant,)*
                }
            }
        }

        impl $name {
            /// `None` for a value from a newer release.
            pub fn to_core(&self) -> Option<$core> {
                match self {
                    $(Self::$variant => Some(<$core>::$variant),)*
                    Self::Unknown(_) => None,
                }
            }
        }
    };
    ($(#[doc = $doc:literal])* $name:ident { $($(#[$meta:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$meta])* $variant,)*
            /// A value from a newer release, which is passed on unchanged. It is empty if none was given.
            Unknown(String),
        }

        impl $name {
            pub const KNOWN: &[Self] = &[$(Self::$variant),*];

            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $word,)*
                    Self::Unknown(word) => word,
                }
            }
        }

        impl From<&str> for $name {
            fn from(word: &str) -> Self {
                match word {
                    $($word => Self::$variant,)*
                    _ => Self::Unknown(word.to_owned()),
                }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::Unknown(String::new())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer).map(|word| word.as_str().into())
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                $crate::open_enum::schema(concat!($($doc),*), &[$($word),*])
            }
        }
    };
}
pub(crate) use open_enum;

/// Lists the values but allows any string, so that a generated client can read a newer daemon.
pub(crate) fn schema(description: &str, words: &[&str]) -> Schema {
    json_schema!({
        "description": description.trim(),
        "type": "string",
        "anyOf": [{"enum": words}, {"description": "A value from a newer release"}],
    })
}
