//! The BIF reader and writer.

#![no_main]

use trace_formats::bif;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(network) = bif::read(bytes) else { return };
    let mut text = Vec::new();
    if bif::write(&network, &mut text).is_ok() {
        let again = bif::read(&text[..]).unwrap();
        assert_eq!((again.dag(), again.variables()), (network.dag(), network.variables()));
    }
});
