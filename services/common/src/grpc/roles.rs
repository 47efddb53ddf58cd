//! Whether the roles that an RPC declares admit a caller.

use muster_proto::options::v1::MethodRules;

use crate::{
    auth::{Role, role_name},
    error::{Error, Result},
};

/// What a request's `authorization` header came to.
#[derive(Clone, Copy)]
pub(super) enum Credential {
    Absent,
    Invalid,
    Valid(Role),
}

pub(super) fn authorize(rules: &MethodRules, credential: Credential) -> Result<()> {
    match credential {
        Credential::Invalid => Err(Error::unauthenticated(
            "the key is unknown or revoked, or was not sent as `Bearer <key>`",
        )),
        Credential::Absent if rules.no_key => Ok(()),
        Credential::Absent => Err(Error::unauthenticated(
            "this needs a key: send `authorization: Bearer <key>`",
        )),
        Credential::Valid(role) if admits(rules, role) => Ok(()),
        Credential::Valid(role) => Err(wrong_role(rules, role)),
    }
}

fn admits(rules: &MethodRules, role: Role) -> bool {
    rules.no_key || rules.any_key || rules.roles().any(|allowed| allowed == role)
}

fn wrong_role(rules: &MethodRules, role: Role) -> Error {
    let allowed: Vec<_> = rules.roles().map(role_name).collect();
    let who_may = if allowed.is_empty() {
        "no role may".to_owned()
    } else {
        format!("it takes: {}", allowed.join(", "))
    };
    Error::forbidden(format!(
        "the role {} may not do this; {who_may}",
        role_name(role)
    ))
}

#[cfg(test)]
mod tests {
    use tonic::Code;

    use super::*;

    #[test]
    fn a_method_that_declares_no_roles_is_refused_to_everyone() {
        let refusal = |credential| authorize(&MethodRules::default(), credential).unwrap_err();

        assert_eq!(
            refusal(Credential::Valid(Role::Admin)).code,
            Code::PermissionDenied
        );
        assert_eq!(refusal(Credential::Absent).code, Code::Unauthenticated);
    }

    #[test]
    fn a_method_that_needs_no_key_still_refuses_a_wrong_one() {
        let rules = MethodRules {
            no_key: true,
            ..MethodRules::default()
        };
        assert!(authorize(&rules, Credential::Absent).is_ok());
        assert!(authorize(&rules, Credential::Invalid).is_err());
    }

    #[test]
    fn a_refusal_names_the_roles_that_would_do() {
        let rules = MethodRules {
            roles: vec![Role::Person.into(), Role::Admin.into()],
            ..MethodRules::default()
        };
        let refusal = authorize(&rules, Credential::Valid(Role::Agent)).unwrap_err();
        assert_eq!(
            refusal.message,
            "the role agent may not do this; it takes: person, admin"
        );
    }
}
