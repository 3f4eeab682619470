//! Which of an agent's arguments can't be supervised.

pub const A_PROMPT: &str = "dogwatch sends the prompts; use -m";
pub const A_CONVERSATION: &str = "dogwatch picks the conversation; use `dogwatch resume`";
pub const A_PROTOCOL: &str = "dogwatch sets the protocol; leave it out";
pub const A_WORKTREE: &str =
    "every run would make another; make the worktree first, and run the session in it";
pub const NO_SESSION: &str = "it starts no session; run it yourself";

pub enum Arguments {
    /// Refused, for this reason.
    Refused(&'static str),
    Flags {
        /// Each group with its reason.
        refused: &'static [(&'static [&'static str], &'static str)],
        /// A word after one of these is a prompt, and not its value.
        switches: &'static [&'static str],
        /// These take any number of values.
        lists: &'static [&'static str],
    },
}

impl Arguments {
    pub fn check(&self, agent: &str, args: &[String]) -> Result<(), String> {
        let refusal = |name: &str, why| Err(format!("{agent}'s {name} can't be used here: {why}"));
        let (refused, switches, lists) = match self {
            Self::Refused(why) => return args.first().map_or(Ok(()), |arg| refusal(name_of(arg), why)),
            Self::Flags { refused, switches, lists } => (refused, switches, lists),
        };
        let (mut may_be_value, mut is_in_list) = (false, false);
        for arg in args {
            let name = name_of(arg);
            if let Some((_, why)) = refused.iter().find(|(names, _)| names.contains(&name)) {
                return refusal(name, why);
            }
            let is_flag = arg.starts_with('-');
            if is_flag {
                is_in_list = lists.contains(&arg.as_str());
            } else if !may_be_value && !is_in_list {
                return Err(format!("{agent} would take {arg:?} for a prompt or a command: {A_PROMPT}"));
            }
            may_be_value = is_flag && name == arg && name != "--" && !switches.contains(&name);
        }
        Ok(())
    }
}

fn name_of(arg: &str) -> &str {
    arg.split_once('=').map_or(arg, |(name, _)| name)
}

pub fn has_flag(args: &[String], names: &[&str]) -> bool {
    args.iter().any(|arg| names.contains(&name_of(arg)))
}

/// For a flag that takes one value.
pub fn without_flag(args: &[String], names: &[&str]) -> Vec<String> {
    let is_its_value = |at: usize| at > 0 && names.contains(&args[at - 1].as_str());
    let kept =
        args.iter().enumerate().filter(|&(at, arg)| !names.contains(&name_of(arg)) && !is_its_value(at));
    kept.map(|(_, arg)| arg.clone()).collect()
}

/// The last that is given to a flag.
pub fn value_of<'a>(args: &'a [String], name: &str) -> Option<&'a str> {
    let at = args.iter().rposition(|arg| name_of(arg) == name)?;
    args[at].split_once('=').map(|(_, value)| value).or(args.get(at + 1).map(String::as_str))
}
