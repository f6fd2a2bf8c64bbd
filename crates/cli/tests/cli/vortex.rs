//! `.vortex` files as input, with the feature and without.

use crate::sandbox::{FLIGHTS, Sandbox};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with("t.parquet", FLIGHTS);
    sandbox.write("t.vortex", include_bytes!("../../../vortex/tests/samples/flights.vortex"));
    sandbox.write("k.vortex", include_bytes!("../../../vortex/tests/samples/kinds.vortex"));
    sandbox.write("s.vortex", include_bytes!("../../../vortex/tests/samples/text.vortex"));
    sandbox
}

#[test]
#[cfg(not(feature = "vortex"))]
fn a_build_without_the_feature_names_it() {
    let sandbox = sandbox();
    for args in [
        "compress t.vortex",
        "bench t.vortex",
        "info t.vortex",
        "query t.vortex",
        "verify t.parquet t.vortex",
        "decompress t.vortex -o t.arrow",
    ] {
        sandbox.fails(args, 1, "build it with --features vortex");
    }
}

#[cfg(feature = "vortex")]
mod with_the_feature {
    use serde_json::json;

    use super::sandbox;

    #[test]
    fn a_file_is_an_original() {
        let sandbox = sandbox();
        for name in ["t", "k", "s"] {
            sandbox.ok(&format!("compress {name}.vortex -o {name}.wf"));
            assert_eq!(sandbox.json(&format!("verify {name}.vortex {name}.wf"))["violations"], 0);
        }
        assert_eq!(sandbox.json("bench k.vortex --repeat 1")["rows"], 3000);
    }

    #[test]
    fn a_file_is_decoded_in_place_of_an_archive() {
        let sandbox = sandbox();
        let report = sandbox.json("verify t.parquet t.vortex");
        assert_eq!(
            json!([report["ok"], report["coverage"]["unmapped"]]),
            json!([true, ["nulls of vortex.dict"]])
        );
        let outcome = sandbox.ok("decompress k.vortex -o k.arrow");
        assert!(outcome.line("by Vortex").starts_with("vortex.decimal ("));
        assert_eq!(sandbox.json("verify k.arrow k.vortex")["ok"], true);
        assert_eq!(sandbox.json("verify k.vortex k.vortex")["ok"], true);
        sandbox.fails("verify t.parquet k.vortex", 1, "where the original has");
        sandbox.fails("decompress t.vortex -o u.vortex", 2, "end u.vortex in .parquet or .arrow");
    }

    #[test]
    fn queries_answer_as_on_an_archive() {
        let sandbox = sandbox();
        let flights =
            "--where dep_delay>60 --where time_hour<2013-01-20 --sum air_time --min arr_delay";
        let kinds = "--where is_late=true --sum fare --max speed --min date";
        let questions = [
            ("t", flights),
            ("k", kinds),
            ("k", "--count"),
            ("k", "--where flight='1545' --sum atoms"),
            ("s", "--where status='late' --where year='2013'"),
            ("s", "--where note>'vol' --where status!='late'"),
            ("s", "--where incident>'vol'"),
        ];
        for (name, question) in questions {
            sandbox.ok(&format!("compress {name}.vortex -o {name}.wf --force"));
            let [mut ours, expected] = ["vortex", "wf"].map(|kind| {
                sandbox
                    .json(&format!("query {name}.{kind} {question} --bitmap {kind}.bits --force"))
            });
            assert_eq!(sandbox.read("vortex.bits"), sandbox.read("wf.bits"));
            ours.as_object_mut().unwrap().remove("coverage").unwrap();
            assert!(ours == expected && ours["count"] != 0, "{ours} is not {expected}");
        }
        sandbox.fails("query k.vortex --sum fare --max-memory 1KiB", 1, "--max-memory raises");
        sandbox.fails("query k.vortex --max atoms", 1, "has values of over 64 bits");
    }

    #[test]
    fn some_rows_are_those_that_an_archive_gives() {
        let sandbox = sandbox();
        sandbox.ok("compress s.vortex -o s.wf");
        for rows in [
            "--where status='late'",
            "--where incident>'vol'",
            "--rows 1029:2999",
            "--rows 2500,3,471",
        ] {
            sandbox.ok(&format!("decompress s.vortex {rows} -o found.arrow --force"));
            sandbox.ok(&format!("decompress s.wf {rows} -o expected.arrow --force"));
            sandbox.ok("compress expected.arrow -o expected.wf --force");
            let report = sandbox.json("verify found.arrow expected.wf");
            assert!(report["ok"] == true && report["rows"] != 3000, "{rows}: {report}");
        }
    }

    #[test]
    fn info_shows_each_columns_plan_and_what_is_left_to_vortex() {
        let report = sandbox().json("info k.vortex");
        let columns = &report["entries"][0]["columns"];
        let plan = json!({
            "values": "alp(patched(bitpacked, load, load))", "validity": "load", "row_groups": 1
        });
        assert_eq!(columns[0]["plans"], json!([plan]));
        let atoms =
            json!({ "mapped_bytes": 0, "unmapped_bytes": 48_000, "unmapped": ["vortex.decimal"] });
        assert_eq!(columns[5]["coverage"], atoms);
    }

    #[test]
    fn a_file_that_is_not_vortex_is_refused() {
        let sandbox = sandbox();
        sandbox.write("bad.vortex", &sandbox.read("t.parquet"));
        for command in ["compress", "info"] {
            sandbox.fails(&format!("{command} bad.vortex"), 1, "cannot read bad.vortex");
        }
    }
}
