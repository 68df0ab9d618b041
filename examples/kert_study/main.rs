//! The experiments of the KERT-BN paper (Zhang, Bivens and Rezek, 2007), on simulated services.
//!
//! Run it with `cargo run --release --example kert_study`. It uses one thread. Everything but the
//! construction times is seeded.

#![allow(clippy::print_stdout, reason = "an example prints")]

mod construction;
mod ediamond;
mod simulator;

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let random = &mut Pcg64Mcg::seed_from_u64(2007);

    println!("Construction time and fit against rows (the paper's figure 3)");
    construction::compare([36, 108, 216, 360, 540, 720, 1080].map(|rows| (30, rows)), random)?;
    println!("\nConstruction time and fit against services (figure 4)");
    construction::compare([10, 20, 40, 60, 80, 100].map(|services| (services, 36)), random)?;
    println!("\nDecentralised against central learning (figure 5)");
    construction::decentralise(random)?;

    let study = ediamond::Study::new(random)?;
    println!("\ndComp on eDiaMoND: X4 is unobserved (figure 6a)");
    study.dcomp(random)?;
    println!("\npAccel on eDiaMoND: X4 takes 90% of its time (figure 6b and section 5.3)");
    Ok(study.paccel(random)?)
}
