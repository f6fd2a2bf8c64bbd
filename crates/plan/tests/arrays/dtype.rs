use warpfuse_plan::{DType, Element, with_element};

#[test]
fn with_element_finds_the_rust_type_of_every_dtype() {
    for &dtype in DType::ALL {
        assert_eq!(with_element!(dtype, T => T::DTYPE), dtype);
    }
}
