//! Converting between a predictor's parts and the plain forms of [`wire`](crate::wire).

use predict_core::jobs::{JobId, Label, Seconds};

use crate::wire::v2;

/// A value that the saved-model format holds as an `S`.
pub(crate) trait Stored<S> {
    fn save(&self) -> S;
    fn load(saved: S) -> Self;
}

/// Implements [`Stored`] for a struct whose saved form has the same fields.
macro_rules! stored_by_field {
    ($own:ty => $saved:path { $($field:ident),* }) => {
        impl $crate::stored::Stored<$saved> for $own {
            fn save(&self) -> $saved {
                $saved { $($field: $crate::stored::Stored::save(&self.$field)),* }
            }

            fn load(saved: $saved) -> Self {
                Self { $($field: $crate::stored::Stored::load(saved.$field)),* }
            }
        }
    };
}
pub(crate) use stored_by_field;

/// Implements [`Stored`] for a `Copy` type, given a function each way.
macro_rules! stored_as {
    ($($own:ty => $saved:ty: $save:expr, $load:expr;)*) => {$(
        impl $crate::stored::Stored<$saved> for $own {
            fn save(&self) -> $saved {
                $save(*self)
            }

            fn load(saved: $saved) -> Self {
                $load(saved)
            }
        }
    )*};
}
pub(crate) use stored_as;

stored_as! {
    u8 => u8: u8::from, u8::from;
    u32 => u32: u32::from, u32::from;
    u64 => u64: u64::from, u64::from;
    f32 => f32: f32::from, f32::from;
    f64 => f64: f64::from, f64::from;
    Seconds => i64: Seconds::as_millis, Seconds::from_millis;
    Label => v2::Label: Label::hash_value, Label::from_hash;
    JobId => u64: |id: JobId| id.0, JobId;
}

impl<S, T: Stored<S>> Stored<Option<S>> for Option<T> {
    fn save(&self) -> Option<S> {
        self.as_ref().map(T::save)
    }

    fn load(saved: Option<S>) -> Self {
        saved.map(T::load)
    }
}

impl<S, T: Stored<S>> Stored<Vec<S>> for Vec<T> {
    fn save(&self) -> Vec<S> {
        self.iter().map(T::save).collect()
    }

    fn load(saved: Vec<S>) -> Self {
        saved.into_iter().map(T::load).collect()
    }
}

impl<S, T: Stored<S>, const N: usize> Stored<[S; N]> for [T; N] {
    fn save(&self) -> [S; N] {
        self.each_ref().map(T::save)
    }

    fn load(saved: [S; N]) -> Self {
        saved.map(T::load)
    }
}

/// Slots, of which another release may have saved more or fewer.
impl<S, T: Stored<S>, const N: usize> Stored<Vec<Option<S>>> for [Option<T>; N] {
    fn save(&self) -> Vec<Option<S>> {
        self.iter().map(Stored::save).collect()
    }

    fn load(saved: Vec<Option<S>>) -> Self {
        let mut saved = saved.into_iter();
        std::array::from_fn(|_| saved.next()?.map(T::load))
    }
}
