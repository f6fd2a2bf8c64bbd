//! Finds the kernels of a translation unit, and exports a description of each for the runtime.

/// The symbol of the `emulator::Entry` that describes a kernel.
pub fn symbol(kernel: &str) -> String {
    format!("emulator_entry_{kernel}")
}

/// The C++ to append to `preprocessed`, in which `__global__` and `__launch_bounds__` remain.
pub fn describe_all(preprocessed: &str) -> String {
    let code: String = preprocessed.split_inclusive('\n').filter(|l| !l.starts_with('#')).collect();
    let mut kernels: Vec<_> = code.split("__global__").skip(1).filter_map(parse_head).collect();
    kernels.sort();
    kernels.dedup_by_key(|(name, _)| *name);

    let mut text = String::from("#line 1 \"entries\"\nusing namespace warpfuse;\n");
    for (name, bounds) in kernels {
        text += &format!(
            "extern \"C\" [[gnu::visibility(\"default\")]] const emulator::Entry {} = \
             emulator::describe<{name}>({bounds});\n",
            symbol(name)
        );
    }
    text
}

/// Takes the name and the bounds from `void __launch_bounds__(bounds) name(...`.
fn parse_head(mut head: &str) -> Option<(&str, &str)> {
    let mut bounds = "";
    loop {
        let (words, rest) = head.split_once('(')?;
        let name = words.split_whitespace().next_back()?;
        if name != "__launch_bounds__" {
            return Some((name, bounds));
        }
        (bounds, head) = split_at_closing_parenthesis(rest)?;
    }
}

fn split_at_closing_parenthesis(text: &str) -> Option<(&str, &str)> {
    let mut depth = 1;
    text.split_once(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    })
}
