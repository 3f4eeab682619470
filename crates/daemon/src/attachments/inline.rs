//! The form in which a file can be part of a prompt. It goes by the contents, since a provider that is sent a bad
//! image refuses every later request of the conversation too.

use std::io::{self, Cursor};
use std::path::Path;

use dogwatch_core::InlineFile;
use dogwatch_os::files;
use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits, RgbImage};

/// In bytes. Claude Code leaves out a mentioned image of over 256 KiB, and says nothing.
const LARGEST_IMAGE: usize = 250 << 10;
/// In pixels. Anthropic refuses more in a conversation with many images.
const LONGEST_SIDE: u32 = 2000;
const LARGEST_TEXT: usize = 128 << 10;
/// A message's files must fit in one frame, in which an agent may echo them.
const LARGEST_PDF: usize = 2 << 20;
/// In bytes, once decoded.
const LARGEST_BITMAP: u64 = 256 << 20;
const JPEG_QUALITY: u8 = 75;

/// For the file at `path`, which holds `bytes`. A copy of an image is written beside it if need be.
pub fn prepare(path: &Path, bytes: &[u8]) -> io::Result<Option<InlineFile>> {
    let inline = |path: &Path, media_type: &str| {
        Some(InlineFile { path: path.display().to_string(), media_type: media_type.to_owned() })
    };
    let Some((format, image)) =
        image::guess_format(bytes).ok().and_then(|it| Some((it, decode(bytes, it).ok()?)))
    else {
        let is_text = || !bytes.contains(&0) && str::from_utf8(bytes).is_ok();
        return Ok(match bytes.len() {
            size if bytes.starts_with(b"%PDF-") => {
                inline(path, "application/pdf").filter(|_| size <= LARGEST_PDF)
            }
            1..=LARGEST_TEXT if is_text() => inline(path, "text/plain"),
            _ => None,
        });
    };
    let is_named_well = ImageFormat::from_path(path).is_ok_and(|named| named == format);
    if is_named_well && bytes.len() <= LARGEST_IMAGE && image.width().max(image.height()) <= LONGEST_SIDE {
        return Ok(inline(path, format.to_mime_type()));
    }
    let copy = path.with_added_extension("copy.jpg");
    files::write_durably(&copy, &small_jpeg(image).map_err(io::Error::other)?)?;
    Ok(inline(&copy, ImageFormat::Jpeg.to_mime_type()))
}

/// Upright, since a copy doesn't keep the note of how the camera was held.
fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<DynamicImage> {
    let (mut reader, mut limits) = (ImageReader::with_format(Cursor::new(bytes), format), Limits::default());
    limits.max_alloc = Some(LARGEST_BITMAP);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().ok();
    let mut image = DynamicImage::from_decoder(decoder)?;
    orientation.into_iter().for_each(|orientation| image.apply_orientation(orientation));
    Ok(image)
}

fn small_jpeg(mut image: DynamicImage) -> ImageResult<Vec<u8>> {
    // A filter needs 16 bytes for each pixel, so the bulk is taken off by averaging.
    if image.width().max(image.height()) > 2 * LONGEST_SIDE {
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    }
    let image = on_white(image);
    let mut side = image.width().max(image.height()).min(LONGEST_SIDE);
    loop {
        let mut jpeg = Vec::new();
        let scaled = image.resize(side, side, FilterType::Triangle);
        scaled.write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY))?;
        if jpeg.len() <= LARGEST_IMAGE {
            return Ok(jpeg);
        }
        // The size goes with the area.
        side = (f64::from(side) * 0.95 * (LARGEST_IMAGE as f64 / jpeg.len() as f64).sqrt()) as u32;
    }
}

/// JPEG has no transparency, and dark lines on nothing would become all black.
fn on_white(image: DynamicImage) -> DynamicImage {
    let image = image.into_rgba8();
    let flat = RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0;
        [red, green, blue].map(|it| 255 - (u16::from(255 - it) * u16::from(alpha) / 255) as u8).into()
    });
    flat.into()
}

#[cfg(test)]
mod tests {
    use image::{ImageEncoder, RgbaImage};

    use super::*;

    fn prepared(name: &str, bytes: &[u8]) -> Option<(String, Option<DynamicImage>)> {
        let folder = tempfile::tempdir().unwrap();
        let inline = prepare(&folder.path().join(name), bytes).unwrap()?;
        Some((inline.media_type, image::open(inline.path).ok()))
    }

    fn clear_png(width: u32) -> Vec<u8> {
        let mut png = Cursor::new(Vec::new());
        DynamicImage::from(RgbaImage::new(width, 2)).write_to(&mut png, ImageFormat::Png).unwrap();
        png.into_inner()
    }

    #[test]
    fn a_file_is_judged_by_its_contents() {
        let png = clear_png(8);
        assert_eq!(prepared("a.PNG", &png), Some(("image/png".to_owned(), None)));
        assert_eq!(prepared("a.gif", &png).unwrap().0, "image/jpeg");
        assert_eq!(prepared("a.png", &png[..40]), None);
        assert_eq!(prepared("a.png", b"GIF89a is a format"), Some(("text/plain".to_owned(), None)));
        assert_eq!(prepared("a", b"%PDF-1.7\0").unwrap().0, "application/pdf");
        assert_eq!(prepared("a.txt", &[b'a'; LARGEST_TEXT + 1]), None);
    }

    #[test]
    fn a_copy_is_small_upright_and_on_white() {
        let copy = prepared("a.png", &clear_png(9000)).unwrap().1.unwrap().into_rgb8();
        assert_eq!((copy.dimensions(), copy.get_pixel(0, 0).0), ((LONGEST_SIDE, 1), [255; 3]));

        let turned_right = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
        let mut photo = Vec::new();
        let mut encoder = JpegEncoder::new(&mut photo);
        encoder.set_exif_metadata(turned_right.to_vec()).unwrap();
        DynamicImage::new_rgb8(16, 8).write_with_encoder(encoder).unwrap();
        assert_eq!(prepared("photo", &photo).unwrap().1.unwrap().into_rgb8().dimensions(), (8, 16));
    }
}
