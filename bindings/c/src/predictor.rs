//! The predictor's handle: making, saving, loading and freeing it.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use jiff::tz::TimeZone;
use runtime_ml::learned::{Learned, LearnedParams};
use runtime_ml::live::Live;

use crate::forecast::probability;
use crate::pointers::{Growable, array, hand_over, required, text};
use crate::status::{Failure, Result, Status, guard};

/// Learns runtimes, waits and memory from a scheduler's events.
#[derive(Debug)]
pub struct Predictor {
    model: Model,
    /// Set while the model changes, so that it stays set if that panics.
    is_broken: bool,
}

#[derive(Debug)]
pub(crate) struct Model {
    pub(crate) live: Live,
    /// The one that `live` names.
    pub(crate) zone: TimeZone,
}

// The header lets threads share a predictor, and hand it to each other.
const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<Predictor>();
};

impl Predictor {
    fn new(live: Live) -> Result<Self> {
        let zone = live.time_zone.as_deref().map_or(Ok(TimeZone::UTC), zone_named)?;
        Ok(Self { model: Model { live, zone }, is_broken: false })
    }

    pub(crate) fn model(handle: Option<&Self>) -> Result<&Model> {
        let predictor = required(handle, "predictor")?;
        if predictor.is_broken {
            return Err(Failure::new(Status::Internal, "an earlier fault broke this predictor"));
        }
        Ok(&predictor.model)
    }

    pub(crate) fn change<T>(
        handle: Option<&mut Self>,
        change: impl FnOnce(&mut Model) -> Result<T>,
    ) -> Result<T> {
        Self::model(handle.as_deref())?;
        let predictor = required(handle, "predictor")?;
        predictor.is_broken = true;
        let result = change(&mut predictor.model);
        predictor.is_broken = false;
        result
    }
}

fn zone_named(name: &str) -> Result<TimeZone> {
    TimeZone::get(name)
        .map_err(|_| Failure::value("the time zone", "a name such as Europe/Paris", name))
}

/// How a new predictor behaves. These are saved with it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// `sizeof(foresched_options)`.
    pub size: usize,
    /// The share of jobs that should be within their upper bound: 0.5 to 0.999. 0 is 0.9.
    pub level: f64,
    /// How many times worse too short a forecast is than too long a one: 1 to 100. 0 is 1.
    pub underestimate_cost: f64,
    /// How many of the latest jobs a refit learns from: 500 to 1,000,000. 0 is 50,000.
    pub window: usize,
    /// The seed of the refits.
    pub seed: u64,
}

// SAFETY: it begins with its size, and has only numbers.
unsafe impl Growable for Options {}

impl Options {
    fn params(self) -> Result<LearnedParams> {
        let mut params = LearnedParams::default().with_seed(self.seed);
        if self.level != 0.0 {
            params.level = probability(self.level, "options.level")?;
        }
        if self.underestimate_cost != 0.0 {
            params.underestimate_cost = self.underestimate_cost;
        }
        if self.window != 0 {
            params.window = self.window;
        }
        Ok(params)
    }
}

/// A saved predictor.
#[derive(Debug)]
pub struct Bytes(Vec<u8>);

/// Makes a predictor that has seen no job. `options` may be NULL. On failure `*out` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_predictor_new(
    options: *const Options,
    out: Option<&mut MaybeUninit<*mut Predictor>>,
) -> Status {
    guard(|| {
        hand_over(out, || {
            // SAFETY: the header's rules cover the struct.
            let options =
                (!options.is_null()).then(|| unsafe { Options::read(options, "options") });
            let params = options.transpose()?.unwrap_or_default().params()?;
            Predictor::new(Live::new(Learned::new(params)?)).map(Some)
        })
    })
}

/// Loads a model that this release or an earlier one saved: here, or as `foresched train` and
/// `foresched predict --state` do. On failure `*out` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_predictor_load(
    bytes: *const u8,
    length: usize,
    out: Option<&mut MaybeUninit<*mut Predictor>>,
) -> Status {
    guard(|| {
        hand_over(out, || {
            // SAFETY: the header's rules cover the array.
            let bytes = unsafe { array(bytes, length, isize::MAX as usize, "bytes") }?;
            Predictor::new(Live::from_bytes(bytes)?).map(Some)
        })
    })
}

/// Saves a predictor with its waiting and running jobs. On failure `*out` is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_predictor_save(
    predictor: Option<&Predictor>,
    out: Option<&mut MaybeUninit<*mut Bytes>>,
) -> Status {
    guard(|| hand_over(out, || Ok(Some(Bytes(Predictor::model(predictor)?.live.to_bytes())))))
}

/// Sets the zone of the hours of the day, such as "Europe/Paris". It is saved with the predictor.
/// A new one has UTC, and a trained one its log's zone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_predictor_set_time_zone(
    predictor: Option<&mut Predictor>,
    name: *const c_char,
) -> Status {
    guard(|| {
        Predictor::change(predictor, |model| {
            // SAFETY: the header's rules cover the text.
            let name = unsafe { text(name, "name") }?;
            (model.zone, model.live.time_zone) = (zone_named(name)?, Some(name.into()));
            Ok(())
        })
    })
}

/// Frees a predictor, which may be NULL. Its refits and its saved bytes stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_predictor_free(predictor: Option<Box<Predictor>>) {
    drop(predictor);
}

/// The first of the bytes, which last until they are freed. For NULL it is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_bytes_data(bytes: Option<&Bytes>) -> *const u8 {
    bytes.map_or(std::ptr::null(), |bytes| bytes.0.as_ptr())
}

/// How many bytes there are. For NULL it is 0.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_bytes_length(bytes: Option<&Bytes>) -> usize {
    bytes.map_or(0, |bytes| bytes.0.len())
}

/// Frees saved bytes, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_bytes_free(bytes: Option<Box<Bytes>>) {
    drop(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_predictor_survives_a_refusal_but_is_not_used_after_a_panic() {
        let mut predictor = Predictor::new(Live::default()).unwrap();
        let mut change = |change: fn(&mut Model) -> Result<()>| {
            guard(|| Predictor::change(Some(&mut predictor), change))
        };
        assert_eq!(change(|_| Err(Failure::null("id"))), Status::NullPointer);
        assert_eq!(change(|_| Ok(())), Status::Ok);
        assert_eq!(change(|_| panic!("halfway")), Status::Internal);
        assert_eq!(change(|_| Ok(())), Status::Internal);
        let saved = foresched_predictor_save(Some(&predictor), Some(&mut MaybeUninit::uninit()));
        assert_eq!(saved, Status::Internal);
    }
}
