//! The words of a text in any script.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// The rest of a longer text is left out, which bounds the cost of an item.
pub(super) const MOST_CHARACTERS: usize = 20_000;

/// In lower case, without accents or markup. Where a script has no blanks, each two adjacent characters count as a word too.
pub(super) fn words(text: &str) -> Vec<String> {
    let plain = without_tags(text);
    // With the vowel marks of Hebrew and Arabic, which most writers leave out.
    let is_accent = |letter: &char| matches!(letter, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{64b}'..='\u{65f}');
    let letters = html_escape::decode_html_entities(&plain);
    let letters = letters.nfkd().filter(|letter| !is_accent(letter)).take(MOST_CHARACTERS);
    let text = String::from_iter(letters.flat_map(char::to_lowercase));

    let (mut words, mut previous) = (Vec::new(), 0..0);
    for (start, word) in text.unicode_word_indices() {
        let end = start + word.len();
        if start > 0 && start == previous.end {
            words.push(text[previous.start..end].into());
        }
        words.push(word.into());
        previous = start..end;
    }
    words
}

/// A `<` that opens no tag, as in `<5 kg`, stays.
fn without_tags(text: &str) -> String {
    let mut pieces = text.split('<');
    let (mut plain, mut is_code) = (String::from(pieces.next().unwrap_or_default()), false);
    for piece in pieces {
        let is_tag = piece.starts_with(|first: char| first.is_ascii_alphabetic() || "/!".contains(first));
        let (tag, rest) = piece.split_once('>').filter(|_| is_tag).unwrap_or(("", piece));
        if let Some(name) = tag.split_whitespace().next() {
            is_code = ["script", "style"].iter().any(|code| name.eq_ignore_ascii_case(code));
        }
        if !is_code {
            plain.extend([" ", rest]);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_in_any_script_and_behind_markup() {
        assert_eq!(words("Léon's  CAFÉ, ＡＢＣ"), ["leon's", "cafe", "abc"]);
        assert_eq!(
            words("<style>p {top: 0}</style><p class=\"x\">Tea&nbsp;&amp; cup<br/>&lt;5 <3"),
            ["tea", "cup", "5", "3"]
        );
        assert_eq!(words("绿茶杯 Кофе"), ["绿", "绿茶", "茶", "茶杯", "杯", "кофе"]);
        assert_eq!(words(&"ab ".repeat(100_000)).len(), MOST_CHARACTERS.div_ceil(3));
        assert_eq!(words("قَهْوَة"), words("قهوة"));
        assert!(words(" <> ").is_empty());
    }
}
