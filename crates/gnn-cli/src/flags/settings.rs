use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Args, Command, Error, FromArgMatches};
use gnn_pipeline::Settings;

/// A flag for each of the library's settings, so that a new setting needs no code here.
pub struct SettingFlags(pub Settings);

impl Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.args(Settings::ALL.iter().map(|setting| {
            let flag = Arg::new(setting.name).long(setting.name.replace('_', "-")).value_name(setting.value);
            let check = |text: &str| Settings::default().set(setting.name, text).map(|()| text.to_owned());
            flag.help(setting.help)
                .help_heading("Model settings")
                .allow_negative_numbers(true)
                .value_parser(check)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut flags = Self(Settings::default());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        for setting in Settings::ALL {
            if let Some(text) = matches.get_one::<String>(setting.name) {
                self.0.set(setting.name, text).map_err(|cause| Error::raw(ErrorKind::InvalidValue, cause))?;
            }
        }
        Ok(())
    }
}
