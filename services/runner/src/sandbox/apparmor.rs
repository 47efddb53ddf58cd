//! Explains a bubblewrap that AppArmor has stopped, as it does on Ubuntu from 23.10.

use std::{fs, path::Path};

const RESTRICTION: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// The ends of bubblewrap's messages when it may not set up its namespaces.
const REFUSALS: &[&str] = &["Permission denied", "Operation not permitted"];

/// The cause and the cure, if AppArmor is why `program` failed with this message.
pub fn advice(program: &Path, failure: &str) -> Option<String> {
    let restriction = fs::read_to_string(RESTRICTION).ok()?;
    advice_under(&restriction, &program.canonicalize().ok()?, failure)
}

fn advice_under(restriction: &str, program: &Path, failure: &str) -> Option<String> {
    let is_refusal = REFUSALS.iter().any(|words| failure.contains(words));
    if restriction.trim() != "1" || !is_refusal {
        return None;
    }

    let program = program.display();
    Some(format!(
        "\
AppArmor keeps bubblewrap from using user namespaces. To allow it, run this and start again:

sudo tee /etc/apparmor.d/muster-bwrap <<'END'
abi <abi/4.0>,
profile muster-bwrap \"{program}\" flags=(unconfined) {{
  userns,
}}
END
sudo apparmor_parser --replace /etc/apparmor.d/muster-bwrap"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    const REFUSED: &str = "bwrap: setting up uid map: Permission denied";

    fn advice(restriction: &str, failure: &str) -> Option<String> {
        advice_under(restriction, Path::new("/opt/bin/bwrap"), failure)
    }

    #[test]
    fn a_refusal_under_the_restriction_gets_a_profile_for_that_very_program() {
        let no_loopback = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted";

        for failure in [REFUSED, no_loopback] {
            let advice = advice("1\n", failure).unwrap();
            assert!(advice.contains("\"/opt/bin/bwrap\" flags=(unconfined) {\n  userns,"));
        }
    }

    #[test]
    fn no_other_failure_is_put_down_to_apparmor() {
        assert_eq!(advice("0\n", REFUSED), None);
        assert_eq!(advice("1\n", "No such file or directory"), None);
    }
}
