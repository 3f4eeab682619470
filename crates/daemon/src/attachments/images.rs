//! Checking an image, and making a copy that a model takes. It runs in a process of its own, since a decoder can panic
//! or take much memory.

use std::fs;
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
/// In bytes, once decoded.
const LARGEST_BITMAP: u64 = 256 << 20;
const JPEG_QUALITY: u8 = 75;

/// The hidden command `fit-image`. It prints an [`InlineFile`].
pub fn fit_image(path: &Path) -> io::Result<()> {
    Ok(serde_json::to_writer(io::stdout(), &fit(path).map_err(io::Error::other)?)?)
}

/// A copy is written beside it if need be.
fn fit(path: &Path) -> ImageResult<InlineFile> {
    let inline = |path: &Path, format: ImageFormat| InlineFile {
        path: path.display().to_string(),
        media_type: format.to_mime_type().to_owned(),
    };
    let bytes = fs::read(path)?;
    let format = image::guess_format(&bytes)?;
    let image = decode(&bytes, format)?;
    let is_named_well = ImageFormat::from_path(path).is_ok_and(|named| named == format);
    if is_named_well && bytes.len() <= LARGEST_IMAGE && image.width().max(image.height()) <= LONGEST_SIDE {
        return Ok(inline(path, format));
    }
    let copy = path.with_added_extension("copy.jpg");
    files::write_durably(&copy, &small_jpeg(image)?)?;
    Ok(inline(&copy, ImageFormat::Jpeg))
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

    fn fitted(name: &str, bytes: &[u8]) -> Option<(String, Option<DynamicImage>)> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
        let inline = fit(&folder.path().join(name)).ok()?;
        Some((inline.media_type, image::open(inline.path).ok()))
    }

    fn clear_png(width: u32) -> Vec<u8> {
        let mut png = Cursor::new(Vec::new());
        DynamicImage::from(RgbaImage::new(width, 2)).write_to(&mut png, ImageFormat::Png).unwrap();
        png.into_inner()
    }

    #[test]
    fn an_image_is_judged_by_its_contents() {
        let png = clear_png(8);
        assert_eq!(fitted("a.PNG", &png).unwrap().0, "image/png");
        assert_eq!(fitted("a.gif", &png).unwrap().0, "image/jpeg");
        assert_eq!(fitted("a.png", &png[..40]), None);
    }

    #[test]
    fn a_copy_is_small_upright_and_on_white() {
        let copy = fitted("a.png", &clear_png(9000)).unwrap().1.unwrap().into_rgb8();
        assert_eq!((copy.dimensions(), copy.get_pixel(0, 0).0), ((LONGEST_SIDE, 1), [255; 3]));

        let turned_right = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
        let mut photo = Vec::new();
        let mut encoder = JpegEncoder::new(&mut photo);
        encoder.set_exif_metadata(turned_right.to_vec()).unwrap();
        DynamicImage::new_rgb8(16, 8).write_with_encoder(encoder).unwrap();
        assert_eq!(fitted("photo", &photo).unwrap().1.unwrap().into_rgb8().dimensions(), (8, 16));
    }
}
