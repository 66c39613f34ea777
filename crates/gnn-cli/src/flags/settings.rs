//! A flag for each of the library's settings, so that a new setting needs no code here.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};
use gnn_pipeline::{ModelKind, NetworkSettings, SettingInfo, Settings, Task};

use crate::spelling::with_flags;

/// The settings that a command takes.
pub trait Settable: Default + 'static {
    fn all() -> impl Iterator<Item = &'static SettingInfo>;

    fn set_text(&mut self, name: &str, text: &str) -> Result<(), String>;
}

impl Settable for Settings {
    fn all() -> impl Iterator<Item = &'static SettingInfo> {
        Self::ALL.iter().filter(|setting| {
            ModelKind::ALL.iter().chain(ModelKind::FOR_RATINGS).any(|model| model.has(setting.name))
        })
    }

    fn set_text(&mut self, name: &str, text: &str) -> Result<(), String> {
        self.set(name, text).map_err(|cause| with_flags(&cause.to_string()))
    }
}

/// The settings of the networks for one [`Task`], given as its number.
#[derive(Default)]
pub struct OfTask<const TASK: usize>(pub NetworkSettings);

impl<const TASK: usize> Settable for OfTask<TASK> {
    fn all() -> impl Iterator<Item = &'static SettingInfo> {
        let task = [Task::Nodes, Task::Links, Task::Graphs].into_iter().find(|&task| task as usize == TASK);
        task.into_iter().flat_map(Task::settings)
    }

    fn set_text(&mut self, name: &str, text: &str) -> Result<(), String> {
        self.0.set(name, text).map_err(|cause| with_flags(&cause.to_string()))
    }
}

pub struct SettingFlags<S = Settings>(pub S);

impl<S: Settable> Args for SettingFlags<S> {
    fn augment_args(command: Command) -> Command {
        command.args(S::all().map(|setting| {
            let flag = Arg::new(setting.name).long(setting.name.replace('_', "-"));
            let flag = flag.help(setting.help).help_heading("Model settings");
            let check = |text: &str| S::default().set_text(setting.name, text).map(|()| text.to_owned());
            match setting.value {
                "" => flag.action(ArgAction::SetTrue),
                "BOOL" => {
                    let flag = flag.value_name("BOOL").num_args(0..=1).require_equals(true);
                    flag.default_missing_value("true").value_parser(check)
                }
                value => flag.value_name(value).allow_negative_numbers(true).value_parser(check),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<S: Settable> FromArgMatches for SettingFlags<S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut flags = Self(S::default());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        for setting in S::all() {
            let is_on = || matches.get_flag(setting.name).then_some("true");
            let text = if setting.value.is_empty() {
                is_on()
            } else {
                matches.get_one::<String>(setting.name).map(String::as_str)
            };
            if let Some(text) = text {
                self.0
                    .set_text(setting.name, text)
                    .map_err(|cause| Error::raw(ErrorKind::InvalidValue, cause))?;
            }
        }
        Ok(())
    }
}
