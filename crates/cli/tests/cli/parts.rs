//! Parts of an array: `decompress --region` and `verify --plot`.

use std::io::Cursor;

use serde_json::json;

use crate::sandbox::{Outcome, RELIEF, Sandbox, npy, npy_with, split_npy, waves};

/// An archive of 3 × 4 × 5 values that spell their indices.
fn digits(fortran_order: &str) -> Sandbox {
    let value = |i: i16| match fortran_order {
        "True" => 100 * (i % 3) + 10 * (i / 3 % 4) + i / 12,
        _ => 100 * (i / 20) + 10 * (i / 5 % 4) + i % 5,
    };
    let header =
        format!("{{'descr': '<i2', 'fortran_order': {fortran_order}, 'shape': (3, 4, 5)}}");
    let sandbox =
        Sandbox::with("a.npy", &npy_with(&header, &(0..60).map(value).collect::<Vec<_>>()));
    sandbox.ok("compress a.npy -o a.wf");
    sandbox
}

#[test]
fn a_region_is_what_numpy_would_index() {
    for (fortran_order, order, square) in
        [("False", "C", [123, 124, 223, 224]), ("True", "F", [123, 223, 124, 224])]
    {
        let sandbox = digits(fortran_order);
        let read = |region: &str| {
            let report = sandbox.json(&format!("decompress a.wf -o b.npy -f --region {region}"));
            (json!([report["shape"], report["order"]]), split_npy::<i16>(&sandbox.read("b.npy")).1)
        };
        assert_eq!(read("1:3,2:3,3:5"), (json!([[2, 1, 2], order]), square.to_vec()));
        assert_eq!(read("-2:,2,3:"), (json!([[2, 2], order]), square.to_vec()));
        assert_eq!(read("1,-1"), (json!([[5], "C"]), vec![130, 131, 132, 133, 134]));
        assert_eq!(read("1,2,3"), (json!([[], "C"]), vec![123]));
        assert_eq!(read(":,2:2"), (json!([[3, 0, 5], "C"]), vec![]));
    }
}

#[test]
fn a_region_outside_the_array_is_a_usage_error() {
    let sandbox = digits("False");
    for (region, cause) in [
        (":,0:5", "0:5 is not a part of 0:4 on axis 1"),
        ("3", "3:4 is not a part of 0:3"),
        ("2:1", "2:1 is not"),
        (":,:,:,:", "it has 4 axes"),
        ("0:3:2", "START:END"),
    ] {
        sandbox.fails(&format!("decompress a.wf -o b.npy --region {region}"), 2, cause);
    }
}

/// The pixels of a picture, row by row.
fn pixels(file: &[u8]) -> Vec<Vec<[u8; 3]>> {
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let row_len = reader.next_frame(&mut bytes).unwrap().line_size;
    bytes.chunks(row_len).map(|row| row.as_chunks().0.to_vec()).collect()
}

#[test]
fn a_plot_has_the_original_the_decoded_values_and_the_error() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    for (bound, is_exact) in [("0", true), ("500", false)] {
        sandbox.ok(&format!("compress a.npy -o a.wf -f --abs {bound}"));
        sandbox.ok("verify a.npy a.wf --plot a.png -f");
        let picture = pixels(&sandbox.read("a.png"));
        let row = &picture[picture.len() / 2];
        let panels: Vec<_> = row.split(|&pixel| pixel == [0; 3]).skip(1).step_by(2).collect();
        let [original, decoded, error] = panels[..] else { panic!("{} panels", panels.len()) };
        let is_flat = |panel: &[[u8; 3]]| panel.iter().all(|&pixel| pixel == panel[0]);
        assert!(!is_flat(original));
        assert_eq!((original == decoded, is_flat(error)), (is_exact, is_exact));
    }
    sandbox.fails("verify a.npy a.wf --plot a.png", 1, "it exists");
    sandbox.fails("verify a.npy a.wf --plot a.jpg", 2, "end a.jpg in .png");
    sandbox.fails("verify a.npy a.wf --plot b.png --slice 5:5", 2, "nothing to plot");
}

#[test]
fn a_plot_shows_the_same_plane_in_either_axis_order() {
    let [c, fortran] = ["False", "True"].map(|fortran_order| {
        let sandbox = digits(fortran_order);
        sandbox.ok("verify a.npy a.wf --plot a.png --slice :,1");
        // The title names the order.
        pixels(&sandbox.read("a.png")).split_off(36)
    });
    assert!(c == fortran);
}

#[test]
fn any_shape_is_plotted_even_if_its_bound_is_broken() {
    for shape in [&[][..], &[1000], &[3, 2000], &[2, 1, 20, 30, 3]] {
        let mut values = waves(shape.iter().product());
        let sandbox = Sandbox::with("a.npy", &npy(shape, &values));
        sandbox.ok("compress a.npy -o a.wf --abs 0.1");
        values[0] = f32::NAN;
        sandbox.write("b.npy", &npy(shape, &values));
        Outcome::of(&mut sandbox.command("verify b.npy a.wf --plot a.png"), 1);
        assert!(pixels(&sandbox.read("a.png")).len() > 200);
    }
}
