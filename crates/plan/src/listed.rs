//! Enums whose variants each have a name and an id in the formats, all given in one list.

use std::fmt;

use crate::{Error, Result, error::invalid};

/// Defines an enum with `ALL`, `Display`, `FromStr`, `id` and `from_id`. `$kind` names it in
/// errors.
macro_rules! listed {
    (
        $(#[$attribute:meta])*
        pub enum $name:ident as $kind:literal {
            $($(#[$doc:meta])* $variant:ident = $id:literal $text:expr,)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            #[doc = concat!("Every ", $kind, ".")]
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub(crate) fn id(self) -> u8 {
                match self {
                    $(Self::$variant => $id,)*
                }
            }

            pub(crate) fn from_id(id: u8) -> $crate::Result<Self> {
                $crate::listed::by_id($kind, Self::ALL, id, |known| known.id())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $text,)*
                })
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(name: &str) -> $crate::Result<Self> {
                $crate::listed::by_name($kind, Self::ALL, name)
            }
        }
    };
}
pub(crate) use listed;

/// The choice that has `id`, or an error that says that this version does not know it.
pub(crate) fn by_id<T: Clone>(kind: &str, choices: &[T], id: u8, id_of: fn(&T) -> u8) -> Result<T> {
    let found = choices.iter().find(|known| id_of(known) == id);
    found.cloned().ok_or_else(|| Error::Unsupported(format!("{kind} {id}")))
}

/// The choice that displays as `name`, or an error that lists the choices.
pub(crate) fn by_name<T: Clone + fmt::Display>(kind: &str, choices: &[T], name: &str) -> Result<T> {
    let names: Vec<String> = choices.iter().map(T::to_string).collect();
    match names.iter().position(|known| known.eq_ignore_ascii_case(name)) {
        Some(at) => Ok(choices[at].clone()),
        None => Err(invalid!(
            "unknown {kind} '{}': choose from {}",
            name.escape_debug(),
            names.join(", ")
        )),
    }
}
