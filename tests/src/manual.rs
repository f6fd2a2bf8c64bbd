//! Makes a doctest of each Rust example in the manual.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            struct $name;
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    Readme: "README.md",
    Coders: "docs/coders.md",
    Columns: "docs/columns.md",
    Embedding: "docs/embedding.md",
    Queries: "docs/queries.md",
    Runtime: "docs/runtime.md",
    Testing: "docs/testing.md",
    TileCopies: "docs/tile-copies.md",
}

#[test]
fn every_page_with_rust_is_listed() {
    for entry in std::fs::read_dir("../docs").unwrap() {
        let page = format!("docs/{}", entry.unwrap().file_name().display());
        let has_rust = std::fs::read_to_string(format!("../{page}")).unwrap().contains("```rust");
        // `warpfuse-vortex` tests its own page.
        let is_tested = PAGES.contains(&page.as_str()) || page == "docs/vortex.md";
        assert_eq!(is_tested, has_rust, "{page}");
    }
}
