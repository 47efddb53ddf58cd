//! Enums that a newer server can add values to.

/// Declares an enum with the API's spelling of each value.
///
/// Any other spelling is kept in the variant `Other`, and is printed and sent as it came. The
/// default, which stands for a field that was left out, is an empty `Other`.
macro_rules! open_enum {
    (
        $(#[$attribute:meta])*
        $name:ident {
            $($variant:ident = $spelling:literal,)+
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
        #[serde(from = "String", into = "String")]
        pub enum $name {
            $($variant,)+
            Other(String),
        }

        impl Default for $name {
            fn default() -> Self {
                Self::Other(String::new())
            }
        }

        impl From<String> for $name {
            fn from(spelling: String) -> Self {
                match spelling.as_str() {
                    $($spelling => Self::$variant,)+
                    _ => Self::Other(spelling),
                }
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(match self {
                    $(Self::$variant => $spelling,)+
                    Self::Other(spelling) => spelling,
                })
            }
        }
    };
}
pub(super) use open_enum;

#[cfg(test)]
mod tests {
    open_enum! {
        Colour {
            DarkRed = "dark_red",
        }
    }

    #[test]
    fn a_known_spelling_is_read_as_its_variant() {
        let colour: Colour = serde_json::from_str(r#""dark_red""#).unwrap();
        assert_eq!(colour, Colour::DarkRed);
    }

    #[test]
    fn an_unknown_spelling_is_printed_and_sent_as_it_came() {
        let colour: Colour = serde_json::from_str(r#""Teal""#).unwrap();
        assert_eq!(format!("{colour:<6}|"), "Teal  |");
        assert_eq!(serde_json::to_string(&colour).unwrap(), r#""Teal""#);
    }
}
