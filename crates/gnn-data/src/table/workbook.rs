//! A sheet of an Excel workbook as tab-separated text, with a line for each row.

use std::collections::BTreeSet;
use std::io::{Cursor, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use crate::error::{listed, one_line, quoted};
use crate::{Error, Source, push_id_line};

/// Excel's own limit.
const MAX_ROWS: u32 = 1 << 20;

type Workbook = Xlsx<Cursor<Vec<u8>>>;
/// A row, a column and a text that is not empty.
type Cell = (u32, u32, String);

/// The sheet that the source names, or else the only visible one that has values.
pub(super) fn sheet_as_text(source: &Source, mut input: impl Read) -> Result<String, Error> {
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes).map_err(|cause| Error::reading(source, cause))?;
    let unreadable = |cause: XlsxError| {
        let cause = one_line(&cause.to_string());
        let problem = format!("this zip archive is no whole .xlsx spreadsheet ({cause})");
        Error::in_file(source, format!("{problem}; unpack it, or save the sheet as CSV"))
    };
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(unreadable)?;

    let mut sheets = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        let is_wanted = match source.sheet() {
            Some(name) => name.to_lowercase() == sheet.name.to_lowercase(),
            None => sheet.visible == SheetVisible::Visible,
        };
        if is_wanted && sheet.typ == SheetType::WorkSheet {
            sheets.push((cells_of(&mut workbook, &sheet.name).map_err(unreadable)?, sheet.name));
        }
    }
    if let (Some(name), []) = (source.sheet(), &sheets[..]) {
        let problem = format!("there is no sheet {}, only {}", quoted(name), listed(workbook.sheet_names()));
        return Err(Error::in_file(source, problem));
    }
    sheets.retain(|(cells, _)| !cells.is_empty());
    match &sheets[..] {
        [] => Ok(String::new()),
        [(cells, _)] => Ok(lines_of(cells)),
        [(_, first), ..] => {
            let names = listed(sheets.iter().map(|(_, name)| name));
            let example = quoted(&format!("FILE.xlsx#{first}"));
            Err(Error::in_file(source, format!("the sheets {names} have data; name one, as in {example}")))
        }
    }
}

/// Cell by cell, since calamine's ranges are dense, and one stray cell can make a sheet vast.
fn cells_of(workbook: &mut Workbook, sheet: &str) -> Result<Vec<Cell>, XlsxError> {
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let mut cells = Vec::new();
    while let Some(cell) = reader.next_cell()? {
        let (row, column) = cell.get_position();
        if row >= MAX_ROWS {
            return Err(XlsxError::Unexpected("a row lies past the last that a sheet can have"));
        }
        cells.extend(text_of(cell.get_value()).map(|text| (row, column, text)));
    }
    cells.sort_by_key(|cell| (cell.0, cell.1));
    Ok(cells)
}

fn text_of(value: &DataRef) -> Option<String> {
    let text = match value {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::SharedString(text) => text.trim().into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.trim().into(),
        DataRef::DateTime(time) if time.is_duration() => time.as_f64().to_string(),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, millis) = time.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            let clock = format!("{hour:02}:{minute:02}:{second:02}.{millis:03}");
            match clock.strip_suffix(".000").unwrap_or(&clock) {
                clock if time.as_f64() < 1.0 => clock.into(),
                "00:00:00" => date,
                clock => format!("{date} {clock}"),
            }
        }
        // A formula that failed has no value.
        DataRef::Error(_) | DataRef::Empty => return None,
    };
    (!text.is_empty()).then_some(text)
}

/// Without the columns that are empty throughout.
fn lines_of(cells: &[Cell]) -> String {
    let columns = Vec::from_iter(BTreeSet::from_iter(cells.iter().map(|cell| cell.1)));
    let mut text = String::new();
    let mut lines = 0;
    for row in cells.chunk_by(|one, next| one.0 == next.0) {
        text.extend((lines..row[0].0).map(|_| '\n'));
        let cell = |column: &u32| row.binary_search_by_key(column, |cell| cell.1).map_or("", |at| &row[at].2);
        push_id_line(&mut text, columns.iter().map(cell));
        lines = row[0].0 + 1;
    }
    text
}
