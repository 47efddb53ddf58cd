//! More than a server can take, in number and in size.

mod contract_limits;
mod flood;
mod shares;
mod stored_limits;
