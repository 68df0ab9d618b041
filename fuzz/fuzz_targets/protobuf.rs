//! OTLP protobuf, beside prost decoding the whole request.

#![no_main]

use prost::Message;

#[derive(Message)]
struct Request {
    #[prost(message, repeated, tag = "1")]
    resources: Vec<ResourceSpans>,
}

#[derive(Message)]
struct ResourceSpans {
    #[prost(message, repeated, tag = "2")]
    scopes: Vec<ScopeSpans>,
    #[prost(message, repeated, tag = "1000")]
    libraries: Vec<ScopeSpans>,
}

#[derive(Message)]
struct ScopeSpans {
    #[prost(message, repeated, tag = "2")]
    spans: Vec<Span>,
}

#[derive(Message)]
struct Span {
    #[prost(string, tag = "5")]
    name: String,
    #[prost(sfixed64, tag = "7")]
    start: i64,
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (Ok(ours), Ok(whole)) = (trace_formats::spans::read(bytes), Request::decode(bytes)) else {
        return;
    };
    if !bytes.starts_with(b"\n") || !bytes.contains(&0x12) {
        return;
    }
    let scopes = whole.resources.iter().flat_map(|it| it.scopes.iter().chain(&it.libraries));
    let mut expected =
        Vec::from_iter(scopes.flat_map(|it| &it.spans).map(|it| (&*it.name, it.start)));
    let mut found = Vec::from_iter(ours.iter().map(|span| (span.operation, span.start)));
    expected.sort_unstable();
    found.sort_unstable();
    assert_eq!(found, expected);
});
