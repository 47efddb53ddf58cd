//! Muster's contract: the code generated from the proto files, and what their annotations mean.

pub mod contract;
mod cross_checks;
pub mod faults;
pub mod scalar;
pub mod time;
pub mod validate;
pub mod wire;

/// Every proto file as an encoded `FileDescriptorSet`, with comments and annotations.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

macro_rules! package {
    ($module:ident, $name:literal) => {
        #[doc = concat!("The `", $name, "` package.")]
        #[allow(
            clippy::all,
            clippy::allow_attributes_without_reason,
            clippy::unwrap_used,
            reason = "generated code"
        )]
        pub mod $module {
            pub mod v1 {
                tonic::include_proto!($name);
            }
        }
    };
}

package!(ingest, "muster.ingest.v1");
package!(mood_index, "muster.mood_index.v1");
package!(options, "muster.options.v1");
package!(rules, "muster.rules.v1");
package!(verification, "muster.verification.v1");
