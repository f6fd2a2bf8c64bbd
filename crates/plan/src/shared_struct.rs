//! Structs that the host and the kernels share, defined once for both.

/// A type that has the same layout in Rust and in CUDA.
pub trait Field {
    /// The CUDA declaration of a field called `name`.
    fn declare(name: &str) -> String;
}

macro_rules! scalar_fields {
    ($($scalar:ty),*) => {$(
        impl Field for $scalar {
            fn declare(name: &str) -> String {
                format!("{} {name}", stringify!($scalar))
            }
        }
    )*};
}
scalar_fields!(u8, u16, u32, u64, i64, f64);

impl<T: Field, const N: usize> Field for [T; N] {
    fn declare(name: &str) -> String {
        T::declare(&format!("{name}[{N}]"))
    }
}

/// Defines a `#[repr(C)]` struct without padding, and `cuda()`, which gives its CUDA definition
/// with the same comments and an assertion of its size.
#[macro_export]
macro_rules! shared_struct {
    (
        $(#[doc = $doc:literal])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $field_doc:literal])* $field_visibility:vis $field:ident: $type:ty,)*
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $visibility struct $name {
            $($(#[doc = $field_doc])* $field_visibility $field: $type,)*
        }

        impl $name {
            /// The definition that the kernels see.
            pub(crate) fn cuda() -> String {
                use $crate::shared_struct::Field;
                let name = stringify!($name);
                let lines = [
                    $(format!("//{}", $doc),)*
                    format!("struct {name} {{"),
                    $(
                        $(format!("  //{}", $field_doc),)*
                        format!("  {};", <$type>::declare(stringify!($field))),
                    )*
                    "};".to_owned(),
                    format!("static_assert(sizeof({name}) == {});\n", size_of::<Self>()),
                ];
                lines.join("\n")
            }
        }

        impl $crate::shared_struct::Field for $name {
            fn declare(name: &str) -> String {
                format!("{} {name}", stringify!($name))
            }
        }
    };
}
