//! Declares each setting once, for its struct, builder, flag and help.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Error;

/// A setting's name and meaning, for flags and help.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SettingInfo {
    /// The key in a model's header. The flag has hyphens for its underscores.
    pub name: &'static str,
    /// A placeholder for the value, such as `N`; empty for a switch, and `BOOL` for a switch that can also be turned off.
    pub value: &'static str,
    /// One sentence, with the default.
    pub help: &'static str,
}

/// A struct of optional settings, and one with the same fields filled in. Both also get the fields after `with`, which are no flags.
/// The first needs a method `set_other`, for names that are not declared.
macro_rules! settings {
    (
        $(#[$about:meta])* $settings:ident, $filled:ident { $(#[doc = $help:literal] $name:ident: $type:ty = $value:literal,)* }
        $(with { $(#[$how:meta] $extra:ident: $extra_type:ty,)* })?
    ) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        $(#[$about])*
        pub struct $settings {
            $(#[serde(skip_serializing_if = "Option::is_none")] pub(crate) $name: Option<$type>,)*
            $($(#[$how] pub(crate) $extra: $extra_type,)*)?
        }

        /// Checked settings with every default filled in. Those that a model lacks are zero.
        #[derive(Clone, Debug, Default)]
        #[allow(dead_code, reason = "some settings are read by other crates")]
        pub(crate) struct $filled {
            $(pub $name: $type,)*
            $($(pub $extra: $extra_type,)*)?
        }

        impl $settings {
            /// Every setting.
            pub const ALL: &[$crate::SettingInfo] =
                &[$($crate::SettingInfo { name: stringify!($name), value: $value, help: $help.trim_ascii() },)*];

            $(
                #[doc = $help]
                #[must_use]
                pub fn $name(self, value: $type) -> Self {
                    Self { $name: Some(value), ..self }
                }
            )*

            /// Sets one by name from text, as a flag does.
            pub fn set(&mut self, name: &str, text: &str) -> Result<(), $crate::Error> {
                match name {
                    $(stringify!($name) => self.$name = Some($crate::settings_macro::parse(name, text)?),)*
                    _ => self.set_other(name, text)?,
                }
                Ok(())
            }

            /// Those that are set, by name.
            pub fn given(&self) -> serde_json::Map<String, serde_json::Value> {
                $crate::settings_macro::by_name(self)
            }

            /// The settings that are set here, and the others from `defaults`.
            pub(crate) fn or(&self, defaults: &Self) -> Self {
                Self { $($name: Option::or(self.$name.clone(), defaults.$name.clone()),)* $($($extra: Clone::clone(&self.$extra),)*)? }
            }

            #[allow(dead_code, reason = "only recommenders share settings among models")]
            fn only_declared(&self, keep: impl Fn(&str) -> bool) -> Self {
                Self { $($name: self.$name.clone().filter(|_| keep(stringify!($name))),)* $($($extra: Clone::clone(&self.$extra),)*)? }
            }

            pub(crate) fn filled(&self) -> $filled {
                $filled { $($name: self.$name.clone().unwrap_or_default(),)* $($($extra: Clone::clone(&self.$extra),)*)? }
            }
        }
    };
}
pub(crate) use settings;

pub(crate) fn by_name(settings: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(settings) {
        Ok(Value::Object(given)) => given,
        _ => unreachable!("a struct of numbers and names is a JSON object"),
    }
}

pub(crate) fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Error> {
    let number = text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<f64>().map(Value::from));
    let value = number.ok().filter(Value::is_number).or_else(|| text.parse::<bool>().ok().map(Value::from));
    serde_json::from_value(value.unwrap_or_else(|| text.into())).map_err(|cause| {
        let expected = cause.to_string().replace("usize", "a whole number").replace("f64", "a number");
        let expected = expected.rsplit_once("expected ").map_or(&*expected, |(_, kind)| kind);
        Error::setting(name, format!("cannot be {text:?}: expected {expected}"))
    })
}

/// Fails for the first setting, of (name, value, least, most), that is set and out of its range.
pub(crate) fn check_ranges<'a>(
    ranges: impl IntoIterator<Item = (&'a str, Option<f64>, f64, f64)>,
) -> Result<(), Error> {
    for (name, value, least, most) in ranges {
        if value.is_some_and(|value| !(least..=most).contains(&value)) {
            return Err(Error::setting(name, format!("must be between {least} and {most}")));
        }
    }
    Ok(())
}
