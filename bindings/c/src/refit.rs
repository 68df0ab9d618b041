//! Refits, which run on whichever thread the caller likes.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use predict_core::Cancelled;
use runtime_ml::learned::{self, RefitTask};

use crate::pointers::{hand_over, required};
use crate::predictor::Predictor;
use crate::status::{Failure, Status, guard};

/// The work of fitting new trees, and then its result. It does not refer to its predictor, which
/// can go on taking events while it runs.
#[derive(Debug)]
pub struct Refit {
    /// `None` once it has been run.
    task: Option<RefitTask>,
    fitted: Option<learned::Refit>,
}

// The header lets a refit go to another thread.
const _: () = {
    const fn can_move<T: Send>() {}
    can_move::<Refit>();
};

/// Is told that `done` of `total` steps are done, and returns 0 to go on. It must return, and not
/// leave by `longjmp` or an exception.
pub type Progress =
    Option<unsafe extern "C" fn(context: *mut c_void, done: usize, total: usize) -> c_int>;

/// Sets `*out` to a refit if one is due, and otherwise to NULL. Those of runtimes and of waits may
/// both be due, so ask again. To get the numbers of `foresched predict --sync`, run and install
/// all that are due after each event.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_refit_take(
    predictor: Option<&mut Predictor>,
    out: Option<&mut MaybeUninit<*mut Refit>>,
) -> Status {
    guard(|| {
        hand_over(out, || {
            let task = Predictor::change(predictor, |model| Ok(model.live.take_refit_task()))?;
            Ok(task.map(|task| Refit { task: Some(task), fitted: None }))
        })
    })
}

/// Fits the trees on this thread, which takes up to some tenths of a second with the default window.
/// `progress` may be NULL, and is given `context`. A refit that was cancelled can only be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_refit_run(
    refit: Option<&mut Refit>,
    progress: Progress,
    context: *mut c_void,
) -> Status {
    guard(|| {
        let refit = required(refit, "refit")?;
        let has_run = || Failure::new(Status::OutOfTurn, "the refit has been run already");
        let task = refit.task.take().ok_or_else(has_run)?;
        let mut report = |done, total| {
            // SAFETY: the callback is the caller's, and gets the context that came with it.
            let stops = progress.is_some_and(|report| unsafe { report(context, done, total) } != 0);
            if stops { Err(Cancelled) } else { Ok(()) }
        };
        refit.fitted = Some(task.run(&mut report)?);
        Ok(())
    })
}

/// Has `predictor`, from which the refit was taken, forecast with its trees from now on, unless it
/// has later ones already. The refit is still yours to free.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_refit_install(
    predictor: Option<&mut Predictor>,
    refit: Option<&Refit>,
) -> Status {
    guard(|| {
        Predictor::change(predictor, |model| {
            let not_run = || Failure::new(Status::OutOfTurn, "the refit has not run to its end");
            model.live.install(required(refit, "refit")?.fitted.clone().ok_or_else(not_run)?);
            Ok(())
        })
    })
}

/// Frees a refit at any stage. It may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn foresched_refit_free(refit: Option<Box<Refit>>) {
    drop(refit);
}
