//! Files to attach, and uploading them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

/// It takes three bytes for each pixel, since noise can't be compressed.
pub fn noisy_png(side: u32) -> Vec<u8> {
    let (mut image, mut state) = (image::RgbImage::new(side, side), 1_u32);
    for byte in image.iter_mut() {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        *byte = state.to_be_bytes()[0];
    }
    let mut png = std::io::Cursor::new(Vec::new());
    image::DynamicImage::from(image).write_to(&mut png, image::ImageFormat::Png).unwrap();
    png.into_inner()
}

pub fn piece(id: &str, name: &str, size: usize, offset: usize, bytes: &[u8]) -> Value {
    json!({"id": id, "name": name, "size": size, "offset": offset, "base64": STANDARD.encode(bytes)})
}
