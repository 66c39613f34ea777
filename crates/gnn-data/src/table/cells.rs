//! The values of an Arrow column as times or numbers, or as the text that the same table would have in CSV.

use std::fmt::Write;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, OffsetSizeTrait};
use arrow_schema::{DataType, Field, TimeUnit};
use jiff::civil::Time;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::id_map::Strings;
use crate::interactions::Moment;
use crate::write::push_decimal;

const UUID: (&str, &str) = ("ARROW:extension:name", "arrow.uuid");
/// The years 1 to 9999. Databases store the infinite past and future beyond them.
const SECONDS: (i64, i64) = (-62_135_596_800, 253_402_128_000);

/// Appends the value of a row that is not null. Writing to a string cannot fail.
type Printer<'a> = Box<dyn Fn(usize, &mut String) + 'a>;

pub(super) fn marked_as_uuid(field: Field) -> Field {
    field.with_metadata(std::collections::HashMap::from([(UUID.0.to_owned(), UUID.1.to_owned())]))
}

/// A text for each row, which is empty for a null or NaN. `None` for a type that is no single value or list, such as a map.
pub(super) fn texts(array: &dyn Array, field: &Field) -> Option<Strings> {
    if let Some(texts) = as_they_are::<i32>(array).or_else(|| as_they_are::<i64>(array)) {
        return Some(texts);
    }
    let is_uuid = field.extension_type_name() == Some(UUID.1);
    let print = match array.as_fixed_size_binary_opt().filter(|array| is_uuid && array.value_length() == 16) {
        Some(array) => Box::new(|row, text: &mut String| push_uuid(array.value(row), text)),
        None => printer(array)?,
    };
    let nulls = array.logical_nulls();
    let mut texts = Strings::default();
    for row in 0..array.len() {
        match nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            true => texts.push(""),
            false => texts.push_with(|text| print(row, text)),
        }
    }
    Some(texts)
}

/// A copy in one piece, of a column of text with such offsets in which nothing is null or may need trimming.
fn as_they_are<O: OffsetSizeTrait>(array: &dyn Array) -> Option<Strings> {
    let array = array.as_string_opt::<O>().filter(|_| array.null_count() == 0)?;
    let offsets = array.value_offsets();
    let text =
        str::from_utf8(&array.value_data()[offsets[0].as_usize()..offsets[array.len()].as_usize()]).ok()?;
    let is_bare =
        |cell: &str| cell.bytes().take(1).chain(cell.bytes().next_back()).all(|end| end.is_ascii_graphic());
    let texts = Strings::cut(text, offsets[1..].iter().map(|end| (*end - offsets[0]).as_usize()));
    let is_trimmed = texts.iter().all(is_bare);
    is_trimmed.then_some(texts)
}

/// A time for each row, if the column has dates or timestamps.
pub(super) fn moments(array: &dyn Array) -> Option<Vec<Moment>> {
    fn counting<T>(array: &dyn Array, seconds: i64, ticks: i64) -> Vec<Moment>
    where
        T: ArrowPrimitiveType<Native: Into<i64>>,
    {
        let moment = |count: i64| Moment {
            seconds: (count.div_euclid(ticks) * seconds).clamp(SECONDS.0, SECONDS.1),
            nanos: (count.rem_euclid(ticks) * (1_000_000_000 / ticks)) as u32,
        };
        array
            .as_primitive::<T>()
            .iter()
            .map(|count| count.map_or(Moment::NONE, |count| moment(count.into())))
            .collect()
    }
    Some(match array.data_type() {
        DataType::Date32 => counting::<Date32Type>(array, 86_400, 1),
        DataType::Date64 => counting::<Date64Type>(array, 1, 1000),
        DataType::Timestamp(TimeUnit::Second, _) => counting::<TimestampSecondType>(array, 1, 1),
        DataType::Timestamp(TimeUnit::Millisecond, _) => counting::<TimestampMillisecondType>(array, 1, 1000),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            counting::<TimestampMicrosecondType>(array, 1, 1_000_000)
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            counting::<TimestampNanosecondType>(array, 1, 1_000_000_000)
        }
        _ => return None,
    })
}

/// The values of a column of integers without nulls.
pub(super) fn integers(array: &dyn Array) -> Option<Vec<i64>> {
    fn widened<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> Option<Vec<i64>> {
        Some(array.as_primitive_opt::<T>()?.values().iter().map(|&value| value.into()).collect())
    }
    let types = [
        widened::<Int64Type>,
        widened::<Int32Type>,
        widened::<UInt32Type>,
        widened::<Int16Type>,
        widened::<Int8Type>,
    ];
    types.iter().filter(|_| array.null_count() == 0).find_map(|widened| widened(array))
}

/// The values of a column of numbers, if none is null and all are finite in 32 bits.
pub(super) fn floats(array: &dyn Array) -> Option<Vec<f32>> {
    let floats: Vec<f32> = match array.data_type() {
        _ if array.null_count() > 0 => return None,
        DataType::Float32 => array.as_primitive::<Float32Type>().values().to_vec(),
        DataType::Float64 => array.as_primitive::<Float64Type>().values().iter().map(|&x| x as f32).collect(),
        _ => integers(array)?.into_iter().map(|x| x as f32).collect(),
    };
    floats.iter().all(|x| x.is_finite()).then_some(floats)
}

fn printer(array: &dyn Array) -> Option<Printer<'_>> {
    macro_rules! each {
        ($values:expr, $push:expr) => {{
            let values = $values;
            Box::new(move |row, text| $push(values.value(row), text))
        }};
    }
    macro_rules! each_of {
        ($type:ty, $push:expr) => {
            each!(array.as_primitive::<$type>(), $push)
        };
    }
    let push_clock_in =
        |nanos: i64| move |count: i64, text: &mut String| push_clock(count.saturating_mul(nanos), text);
    Some(match array.data_type() {
        DataType::Null => Box::new(|_, _| {}),
        DataType::Boolean => each!(array.as_boolean(), push_display),
        DataType::Int8 => each_of!(Int8Type, push_integer),
        DataType::Int16 => each_of!(Int16Type, push_integer),
        DataType::Int32 => each_of!(Int32Type, push_integer),
        DataType::Int64 => each_of!(Int64Type, push_integer),
        DataType::UInt8 => each_of!(UInt8Type, push_integer),
        DataType::UInt16 => each_of!(UInt16Type, push_integer),
        DataType::UInt32 => each_of!(UInt32Type, push_integer),
        DataType::UInt64 => each_of!(UInt64Type, push_integer),
        DataType::Float16 => each_of!(Float16Type, |number, text| push_float(f32::from(number), text)),
        DataType::Float32 => each_of!(Float32Type, push_float),
        DataType::Float64 => each_of!(Float64Type, push_float),
        DataType::Decimal32(..) => decimals::<Decimal32Type>(array),
        DataType::Decimal64(..) => decimals::<Decimal64Type>(array),
        DataType::Decimal128(..) => decimals::<Decimal128Type>(array),
        DataType::Decimal256(..) => decimals::<Decimal256Type>(array),
        DataType::Utf8 => each!(array.as_string::<i32>(), push_text),
        DataType::LargeUtf8 => each!(array.as_string::<i64>(), push_text),
        DataType::Utf8View => each!(array.as_string_view(), push_text),
        DataType::Binary => each!(array.as_binary::<i32>(), push_bytes),
        DataType::LargeBinary => each!(array.as_binary::<i64>(), push_bytes),
        DataType::BinaryView => each!(array.as_binary_view(), push_bytes),
        DataType::FixedSizeBinary(_) => each!(array.as_fixed_size_binary(), push_bytes),
        DataType::Time32(TimeUnit::Second) => {
            each_of!(Time32SecondType, |count, text| push_clock_in(1_000_000_000)(i64::from(count), text))
        }
        DataType::Time32(_) => {
            each_of!(Time32MillisecondType, |count, text| push_clock_in(1_000_000)(i64::from(count), text))
        }
        DataType::Time64(TimeUnit::Microsecond) => each_of!(Time64MicrosecondType, push_clock_in(1000)),
        DataType::Time64(_) => each_of!(Time64NanosecondType, push_clock),
        DataType::Date32 | DataType::Date64 => {
            let moments = moments(array)?;
            Box::new(move |row, text| {
                push_display(Offset::UTC.to_datetime(timestamp(moments[row])).date(), text)
            })
        }
        DataType::Timestamp(..) => {
            let moments = moments(array)?;
            Box::new(move |row, text| push_display(timestamp(moments[row]), text))
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let print = printer(dictionary.values())?;
            // Without values every row is null, and Arrow refuses to give the keys.
            let keys = if dictionary.values().is_empty() { Vec::new() } else { dictionary.normalized_keys() };
            Box::new(move |row, text| print(keys[row], text))
        }
        DataType::List(_) => {
            let (values, ends) = (array.as_list::<i32>().values(), array.as_list::<i32>().value_offsets());
            lists(values, |row| ends[row] as usize..ends[row + 1] as usize)?
        }
        DataType::LargeList(_) => {
            let (values, ends) = (array.as_list::<i64>().values(), array.as_list::<i64>().value_offsets());
            lists(values, |row| ends[row] as usize..ends[row + 1] as usize)?
        }
        &DataType::FixedSizeList(_, length) => {
            let length = length as usize;
            lists(array.as_fixed_size_list().values(), move |row| row * length..(row + 1) * length)?
        }
        _ => return None,
    })
}

/// As JSON arrays.
fn lists<'a>(values: &'a dyn Array, span: impl Fn(usize) -> Range<usize> + 'a) -> Option<Printer<'a>> {
    let print = printer(values)?;
    let nulls = values.logical_nulls();
    let is_bare = values.data_type().is_numeric() || values.data_type().is_nested();
    Some(Box::new(move |row, text| {
        text.push('[');
        for (place, at) in span(row).enumerate() {
            text.push_str(if place > 0 { "," } else { "" });
            let start = text.len();
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(at)) {
                print(at, text);
            }
            if text.len() == start {
                text.push_str("null");
            } else if !is_bare {
                push_display(serde_json::Value::from(text.split_off(start)), text);
            }
        }
        text.push(']');
    }))
}

fn decimals<T: DecimalType>(array: &dyn Array) -> Printer<'_> {
    let array = array.as_primitive::<T>();
    Box::new(|row, text| {
        let digits = array.value_as_string(row);
        text.push_str(if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            &digits
        });
    })
}

fn timestamp(moment: Moment) -> Timestamp {
    Timestamp::new(moment.seconds, moment.nanos as i32).unwrap_or_default()
}

fn push_display(value: impl std::fmt::Display, text: &mut String) {
    let _ = write!(text, "{value}");
}

fn push_integer(number: impl itoa::Integer, text: &mut String) {
    text.push_str(itoa::Buffer::new().format(number));
}

/// A whole number has no `.0`, which undoes what a data frame does to ids beside a gap.
pub(super) fn push_float(number: impl zmij::Float + std::fmt::Display + Copy + Into<f64>, text: &mut String) {
    if !number.into().is_nan() {
        let _ = push_decimal(text, number);
    }
}

fn push_text(value: &str, text: &mut String) {
    text.push_str(value.trim());
}

fn push_bytes(bytes: &[u8], text: &mut String) {
    match str::from_utf8(bytes) {
        Ok(value) if !value.contains('\0') => push_text(value, text),
        _ => push_hex(bytes, text),
    }
}

fn push_hex(bytes: &[u8], text: &mut String) {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    text.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
}

fn push_uuid(bytes: &[u8], text: &mut String) {
    for group in [0..4, 4..6, 6..8, 8..10, 10..16] {
        text.push_str(if group.start > 0 { "-" } else { "" });
        push_hex(&bytes[group], text);
    }
}

fn push_clock(nanos: i64, text: &mut String) {
    push_display(Time::midnight().wrapping_add(SignedDuration::from_nanos(nanos)), text);
}
