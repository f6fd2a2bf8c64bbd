//! From a type known at run time to code that is generic over it.

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`.
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_element!($dtype, $T => $body;
            F32: f32, F64: f64, F16: warpfuse::f16, BF16: warpfuse::bf16,
            U8: u8, I8: i8, U16: u16, I16: i16, U32: u32, I32: i32, U64: u64, I64: i64)
    };
    ($dtype:expr, $T:ident => $body:expr; $($variant:ident: $type:ty),+) => {
        match $dtype {
            $(warpfuse::DType::$variant => {
                type $T = $type;
                $body
            })+
            other => panic!("{other} is missing from the types of `with_element!`"),
        }
    };
}
