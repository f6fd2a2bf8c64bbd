use warpfuse_plan::{
    BlockShape, Bound, DType, Descriptor, Error, ExternalPredictor, Fills, Guarantee, Header,
    Meaning, Predictor, WarpFusionSpec, header,
};

use crate::{assert_refused, describe, patched};

/// One block of 12 words at most, after 68 bytes of header and index.
fn plain() -> Header {
    let fills = Fills::of(DType::F64, &[f64::from_bits(7)]).unwrap();
    Header::new(
        describe("f64/lorenzo2d", &[2, 3]),
        Guarantee { bound: 0.5, pointwise: 0.0, fills, extremes: None },
        8,
    )
}

/// The same with extremes of 1 and 2, and fills from 10 on.
fn with_optional_fields(header: Header, n_fills: u8) -> Header {
    let dtype = header.descriptor.spec().dtype();
    let fills = Fills::of(dtype, &Vec::from_iter((10..10 + n_fills).map(f64::from))).unwrap();
    let extremes = Fills::of(dtype, &[1.0, 2.0]).unwrap()[..].try_into().ok();
    Header::new(header.descriptor, Guarantee { fills, extremes, ..header.guarantee }, 0)
}

fn external(name: &str, shape: &[usize]) -> Header {
    let predictor = ExternalPredictor::new(name, 9, BlockShape::Cube).unwrap();
    let spec = WarpFusionSpec::new(DType::F32, Predictor::External(predictor));
    Header::new(Descriptor::new(spec, shape).unwrap(), Guarantee::default(), 0)
}

#[test]
fn the_fields_are_where_the_format_puts_them() {
    let ids = [1, 1, 0, 2, 0, 1, 32, 2];
    let numbers = [76, 0.5f64.to_bits(), 7, 2, 3].map(u64::to_le_bytes).concat();
    assert_eq!(plain().to_bytes(), [&b"WFAR"[..], &ids, &[1, 0, 0, 0], &numbers].concat());
    assert_eq!(external("pairs", &[]).to_bytes()[40..], *b"\x09\0\0\0\x05\0\0\0pairs\0\0\0");

    let bytes = with_optional_fields(plain(), 3).to_bytes();
    assert_eq!((bytes[12], &bytes[32..40]), (1 | 2 | 2 << 2, &10f64.to_le_bytes()[..]));
    assert_eq!(bytes[56..], [1.0, 2.0, 11.0, 12.0].map(f64::to_le_bytes).concat());
}

#[test]
fn a_header_needs_exactly_its_bytes() {
    let pointwise = Bound::Pointwise { fraction: 0.1, absolute: 0.0 };
    let spec = external(&"x".repeat(64), &[]).descriptor.spec().clone().under(pointwise);
    let complex = Descriptor::new(spec.with_components(2).unwrap(), &[&[1; 31][..], &[2]].concat());
    let complex = complex.unwrap().with_meaning(Some(Meaning::Complex64)).unwrap();
    let longest = Header::new(complex, Guarantee { pointwise: 0.1, ..Guarantee::default() }, 0);
    let longest = with_optional_fields(longest, 8);
    assert_eq!(longest.to_bytes().len(), header::MAX_LEN);
    for header in [plain(), external("a", &[]), longest] {
        let bytes = header.to_bytes();
        assert_eq!(Header::parse(&bytes), Ok(header));
        for len in 0..bytes.len() {
            assert!(matches!(Header::parse(&bytes[..len]), Err(Error::Truncated { .. })), "{len}");
        }
    }
}

#[test]
fn an_unknown_id_or_flag_is_unsupported() {
    for (at, byte, what) in [
        (4, 0, "frame version 0"),
        (4, 2, "frame version 2"),
        (5, 126, "type 126"),
        (6, 254, "quantiser 254"),
        (7, 254, "predictor 254"),
        (8, 254, "coder 254"),
        (9, 14, "block shape 14"),
        (12, 33, "flag 0x20"),
        (15, 128, "flag 0x80000000"),
    ] {
        let bytes = patched(&plain().to_bytes(), at, &[byte]);
        assert_eq!(Header::parse(&bytes), Err(Error::Unsupported(what.into())));
    }
}

#[test]
fn fields_must_make_sense_together() {
    let parse = |at, patch: &[u8]| {
        Header::parse(&patched(&[plain().to_bytes(), vec![0; 300]].concat(), at, patch))
    };
    assert_refused(parse(3, b"S"), "does not start with \"WFAR\"");
    assert_refused(parse(9, &[2]), "lorenzo2d does not use Cube blocks");
    assert_refused(parse(10, &[16]), "damaged: elems_per_lane is 16");
    assert_refused(parse(11, &[33]), "damaged: it has 33 axes");
    assert_refused(parse(40, &[0xff; 8]), "is too large");
    for bound in [0.0, 5e-324, f64::MAX] {
        assert_eq!(parse(24, &bound.to_le_bytes()).unwrap().guarantee.bound, bound);
    }
    for bound in [-0.0, -1.0, f64::INFINITY, f64::NAN] {
        assert_refused(parse(24, &bound.to_le_bytes()), "its bound is");
    }
    let lens = (0..=255).filter(|&len| parse(16, &[len]).is_ok());
    assert_eq!(Vec::from_iter(lens), Vec::from_iter((68..=68 + 48).step_by(4)));
}

#[test]
fn optional_fields_must_make_sense() {
    let bytes = with_optional_fields(plain(), 2).to_bytes();
    let parse = |at, patch: &[u8]| Header::parse(&patched(&bytes, at, patch));
    assert!(parse(56, &2f64.to_le_bytes()).is_ok());
    for least in [2f64.next_up(), f64::NAN, f64::NEG_INFINITY] {
        assert_refused(parse(56, &least.to_le_bytes()), "values are said to lie from");
    }
    assert_refused(parse(5, &[10]), "its u64 values are said to lie from");
    assert_refused(parse(12, &[2 | 1 << 2]), "further fill values, but no first");
}

#[test]
fn an_external_name_is_checked() {
    let bytes = external(&"x".repeat(64), &[]).to_bytes();
    let parse = |at, patch: &[u8]| Header::parse(&patched(&bytes, at, patch));
    assert_refused(parse(44, &[65]), "name has 65 bytes");
    assert_refused(parse(44, &[0xff; 4]), "name has 4294967295 bytes");
    assert_refused(parse(44, &[0]), "damaged: predictor name");
    assert_refused(parse(50, &[0xff]), "damaged: predictor name");
}

#[test]
fn the_exact_quantiser_needs_an_adaptive_predictor_and_no_bound() {
    let header = |spec: &str, bound| {
        let descriptor = Descriptor::new(spec.parse().unwrap(), &[40, 50]).unwrap();
        let bytes =
            Header::new(descriptor, Guarantee { bound, ..Guarantee::default() }, 0).to_bytes();
        Header::parse(&patched(&bytes, 6, &[1]))
    };
    assert!(header("f32/adaptive2d", 0.0).unwrap().descriptor.spec().is_lossless());
    assert!(matches!(header("f32/adaptive2d", 0.5), Err(Error::Corrupt(_))));
    assert!(matches!(header("f32/lorenzo2d", 0.0), Err(Error::Corrupt(_))));
}

#[test]
fn components_and_meanings_are_where_the_format_puts_them_and_must_fit() {
    let time = "timedelta64[25ms]".parse().unwrap();
    let descriptor = describe("i64/adaptive1d/x6", &[9, 2, 3]).with_meaning(Some(time)).unwrap();
    let bytes = Header::new(descriptor, Guarantee::default(), 0).to_bytes();
    assert_eq!(
        (bytes[5], bytes[9], &bytes[64..]),
        (128 + 11, 0x50, &[4, 8, 0, 0, 25, 0, 0, 0][..])
    );
    let parse = |at, patch: &[u8]| Header::parse(&patched(&bytes, at, patch));
    assert_eq!(parse(0, b"W").unwrap().descriptor.meaning(), Some(time));
    assert_refused(parse(9, &[0x30]), "does not end in 4 components");
    assert_refused(parse(5, &[128 + 9]), "cannot stand for timedelta64[25ms]");
    assert_refused(parse(6, &[2]), "has no pointwise form for i64");
    for (at, byte) in [(64, 5), (65, 14), (65, 0), (66, 1), (68, 0)] {
        assert!(matches!(parse(at, &[byte]), Err(Error::Unsupported(_))), "{at}: {byte}");
    }
}
