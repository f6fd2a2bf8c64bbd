use warpfuse_plan::{DType, Element, with_element};

#[test]
fn with_element_finds_the_rust_type_of_every_dtype() {
    for &dtype in DType::ALL {
        assert_eq!(with_element!(dtype, T => T::DTYPE), dtype);
    }
}

/// The bits of 1, the least positive and the greatest finite value, and the counts of NaNs and of
/// infinities, as `ml_dtypes` has them.
const FLOAT8: [(DType, u64, f64, f64, usize, usize); 8] = [
    (DType::F8E4M3, 0x38, 1.0 / 512.0, 448.0, 2, 0),
    (DType::F8E4M3Fnuz, 0x40, 1.0 / 1024.0, 240.0, 1, 0),
    (DType::F8E4M3Ieee, 0x38, 1.0 / 512.0, 240.0, 14, 2),
    (DType::F8E4M3B11Fnuz, 0x58, 1.0 / 8192.0, 30.0, 1, 0),
    (DType::F8E5M2, 0x3c, 1.0 / 65536.0, 57344.0, 6, 2),
    (DType::F8E5M2Fnuz, 0x40, 1.0 / 131_072.0, 57344.0, 1, 0),
    (DType::F8E3M4, 0x30, 1.0 / 64.0, 15.5, 30, 2),
    (DType::F8E8M0, 0x7f, 1.0 / (1u128 << 127) as f64, (1u128 << 127) as f64, 1, 0),
];

#[test]
fn the_8_bit_floats_have_their_known_values() {
    for (dtype, one, least, greatest, n_nans, n_infinities) in FLOAT8 {
        let values = Vec::from_iter((0..256).map(|bits| dtype.value_of(bits)));
        let count = |is_one: fn(f64) -> bool| values.iter().filter(|&&it| is_one(it)).count();
        let positive = Vec::from_iter(values.iter().filter(|it| it.is_finite() && **it > 0.0));
        assert!(positive.is_sorted_by(|a, b| a < b), "{dtype}");
        assert_eq!((*positive[0], *positive[positive.len() - 1]), (least, greatest), "{dtype}");
        assert_eq!((count(f64::is_nan), count(f64::is_infinite)), (n_nans, n_infinities));
        assert_eq!(dtype.value_of(one), 1.0, "{dtype}");
        assert!(!dtype.is_signed() || dtype.value_of(one | 0x80) == -1.0, "{dtype}");
    }
}

#[test]
fn e5m2_is_the_upper_half_of_a_binary16() {
    for bits in 0..256 {
        let (found, expected) = (DType::F8E5M2.value_of(bits), DType::F16.value_of(bits << 8));
        assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan());
    }
}

#[test]
fn the_nearest_8_bit_float_is_finite_and_ties_go_to_even_bits() {
    for (dtype, one, _, greatest, ..) in FLOAT8 {
        for bits in (0..256).filter(|&bits| dtype.value_of(bits).is_finite()) {
            assert_eq!(dtype.nearest_bits(dtype.value_of(bits)), bits, "{dtype}");
        }
        let halfway = dtype.value_of(one + 1).midpoint(1.0);
        let around = [halfway.next_down(), halfway, halfway.next_up()];
        assert_eq!(around.map(|it| dtype.nearest_bits(it)), [one, one + one % 2, one + 1]);
        let nearest = |value| dtype.value_of(dtype.nearest_bits(value));
        assert_eq!(nearest(f64::INFINITY), greatest, "{dtype}");
        assert!(nearest(f64::NAN).is_nan() && nearest(-1e-300).abs() < 1e-30, "{dtype}");
    }
}

#[test]
fn the_nearest_integer_is_inside_its_type() {
    let nearest = |dtype: DType| [-1e30, -1.6, 0.0, 1.6, 1e30].map(|it| dtype.nearest_bits(it));
    assert_eq!(nearest(DType::I8), [0x80, 0xfe, 0, 2, 0x7f]);
    assert_eq!(nearest(DType::U16), [0, 0, 0, 2, 0xffff]);
    assert_eq!(nearest(DType::I64), [1 << 63, u64::MAX - 1, 0, 2, u64::MAX >> 1]);
    assert_eq!(nearest(DType::Bool), [1, 1, 0, 1, 1]);
}
