//! Parses the text of a condition, with limits on the time and the stack that any text can take.
//!
//! The parser knows far more of SQL than a condition can have, and some of that recurses without a
//! limit. So it is shown only the keywords and the marks of conditions.

use sqlparser::ast::Expr as Sql;
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

/// The most words and operators. It bounds the depth of the tree, but not the length of a list.
const MAX_WORDS: usize = 1024;
/// The most brackets and operators that may be open at once.
const MAX_DEPTH: usize = 48;
/// The stack of the thread that parses. An unoptimised parser takes up to 100 KB for each level of
/// depth, which a caller's stack may not have.
const STACK_LEN: usize = 16 << 20;

/// The tree of `text`, or why it has none.
pub(super) fn parse(text: &str) -> Result<Sql, String> {
    let tokens = Tokenizer::new(&DuckDbDialect, text).tokenize_with_location();
    let mut tokens = tokens.map_err(|error| error.to_string())?;
    tokens.retain(|it| !matches!(it.token, Token::Whitespace(_)));
    let is_word = |[before, it]: &&[TokenWithSpan; 2]| {
        before.token != Token::Comma
            && !matches!(it.token, Token::Comma | Token::Number(..) | Token::SingleQuotedString(_))
    };
    if tokens.array_windows().filter(is_word).count() > MAX_WORDS {
        return Err(format!("it has over {MAX_WORDS} words and operators"));
    }
    for idx in 0..tokens.len() {
        let is_cast_of_text =
            tokens.get(idx + 2).is_some_and(|it| matches!(it.token, Token::SingleQuotedString(_)));
        match &mut tokens[idx].token {
            Token::Word(word) if word.keyword == Keyword::CAST && is_cast_of_text => {}
            Token::Word(word) if is_known(word.keyword) => {}
            Token::Word(word) => word.keyword = Keyword::NoKeyword,
            mark if is_allowed(mark) => {}
            mark => return Err(format!("{mark} has no meaning there")),
        }
    }
    let thread = std::thread::Builder::new().stack_size(STACK_LEN).spawn(|| tree_of(tokens));
    let thread = thread.map_err(|error| format!("no thread could be started: {error}"))?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn tree_of(tokens: Vec<TokenWithSpan>) -> Result<Sql, String> {
    let parser = Parser::new(&DuckDbDialect).with_recursion_limit(MAX_DEPTH);
    let mut parser = parser.with_tokens_with_locations(tokens);
    let parsed = parser.parse_expr().and_then(|sql| parser.expect_token(&Token::EOF).map(|_| sql));
    parsed.map_err(|error| match error {
        ParserError::RecursionLimitExceeded => "it is nested too deeply".into(),
        ParserError::ParserError(why) | ParserError::TokenizerError(why) => why,
    })
}

/// Whether a condition can have this keyword. Any other is read as a column's name.
fn is_known(keyword: Keyword) -> bool {
    use Keyword::*;
    let of_logic = [AND, OR, NOT, IN, IS, NULL, LIKE, BETWEEN, TRUE, FALSE];
    let of_times = [AS, DATE, DATETIME, TIME, TIMESTAMP, TIMESTAMPTZ, WITH, WITHOUT, ZONE];
    of_logic.contains(&keyword) || of_times.contains(&keyword)
}

/// Arithmetic is let through, so that its refusal can name it.
fn is_allowed(token: &Token) -> bool {
    use Token::*;
    matches!(token, Number(..) | SingleQuotedString(_) | HexStringLiteral(_))
        || matches!(token, Eq | DoubleEq | Neq | Lt | LtEq | Gt | GtEq)
        || matches!(token, LParen | RParen | Comma | DoubleColon | Plus | Minus | Mul | Div)
}
