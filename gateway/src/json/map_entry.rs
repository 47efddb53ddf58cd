//! On the wire, a map is a list of entries, each a message with these two fields.

pub const KEY_TAG: u32 = 1;
pub const VALUE_TAG: u32 = 2;
