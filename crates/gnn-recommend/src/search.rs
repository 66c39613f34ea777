//! Finds items by their titles and ids, as people type them.

use std::cmp::Reverse;

use gnn_graph::Item;
use unicode_normalization::UnicodeNormalization;

use crate::{Error, ListOptions, Model};

/// Catalogues move these to the end of a title, as in "Godfather, The", and people leave them out.
const ARTICLES: [&str; 14] =
    ["the", "a", "an", "le", "la", "les", "l", "el", "los", "las", "il", "der", "die", "das"];

/// How an item fits a text, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// Its title is the text, with or without what follows in brackets, such as a year.
    Title,
    Id,
    /// Without its article or its subtitle, or by another name in brackets.
    OtherName,
    Beginning,
    WholeWords,
    PartsOfWords,
}

impl Model {
    /// The items that pass the filters, and whose title and id hold every word of `text`, whatever the letter case and the accents.
    /// An item with that very title comes first, then one with that id, then ever looser fits. Among equals, popular items lead.
    pub fn search(&self, text: &str, filters: &ListOptions) -> Result<Vec<Item>, Error> {
        let (plain, named) = (folded(text.trim()), self.item(text.trim()).ok());
        let (sought, popularity) = (Vec::from_iter(words(&plain)), self.popularity());
        let in_order = name(&plain);
        let placed = |item: Item| {
            let id = self.items.id(item.0);
            let title = self.catalogue().and_then(|table| table.title(id)).unwrap_or_default();
            let both = folded(&format!("{title} {id}"));
            // A text without any word may still be an id, or part of one.
            let holds = if sought.is_empty() {
                both.contains(&plain)
            } else {
                sought.iter().all(|word| both.contains(word))
            };
            let by_id = (named == Some(item)).then_some(Fit::Id);
            let fit = holds.then(|| fit(&in_order, &folded(title), &both)).into_iter().chain(by_id).min()?;
            Some((fit, Reverse(popularity[item.index()]), item))
        };
        let mut found = Vec::from_iter(self.items_passing(filters)?.into_iter().filter_map(placed));
        found.sort_by_key(|&(fit, users, _)| (fit, users));
        Ok(found.into_iter().map(|found| found.2).collect())
    }
}

/// `both` is the title and the id, and holds each of the words.
fn fit(sought: &[&str], title: &str, both: &str) -> Fit {
    let main = title.split(['(', '[']).next().unwrap_or_default();
    let is_other_name = |part: &str| without_article(&name(part)) == without_article(sought);
    if sought.is_empty() {
        Fit::PartsOfWords
    } else if name(main) == sought || name(title) == sought {
        Fit::Title
    } else if title.split(['(', ')', '[', ']']).chain(main.split(':').next()).any(is_other_name) {
        Fit::OtherName
    } else if name(main).starts_with(sought) || name(both).starts_with(sought) {
        Fit::Beginning
    } else if sought.iter().all(|&word| words(both).any(|own| own == word)) {
        Fit::WholeWords
    } else {
        Fit::PartsOfWords
    }
}

/// Its words, with an article after a last comma back at the front.
fn name(text: &str) -> Vec<&str> {
    let mut all = Vec::from_iter(words(text));
    let is_article = |end: &str| matches!(Vec::from_iter(words(end))[..], [word] if ARTICLES.contains(&word));
    if text.rsplit_once(',').is_some_and(|(_, end)| is_article(end)) {
        all.rotate_right(1);
    }
    all
}

fn without_article<'a>(name: &'a [&'a str]) -> &'a [&'a str] {
    match name {
        [first, rest @ ..] if ARTICLES.contains(first) && !rest.is_empty() => rest,
        _ => name,
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// In lower case, and without accents or apostrophes. The marks of scripts that spell with them stay.
pub(crate) fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase().replace('\'', "");
    }
    let mut plain = String::with_capacity(text.len());
    for letter in text.nfkd().flat_map(char::to_lowercase) {
        match letter {
            '\u{300}'..='\u{36f}' | '\'' | '’' => {}
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            'ς' => plain.push('σ'),
            _ => plain.push(letter),
        }
    }
    plain
}
