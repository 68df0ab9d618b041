//! The report's parts on how well runtimes are predicted.

use anyhow::Result;
use planner::report::{ForecastQuality, Miss, Misses};
use predict_core::jobs::{Forecast, Job, Length};
use runtime_ml::study::Importance;

use crate::commands::evaluate::Accuracy;
use crate::page::{Axis, Chart, Colour, Section};
use crate::table::Table;
use crate::units::{count, or_dash, percent, whole_percent};

pub(super) fn finding(misses: Misses) -> Option<String> {
    let ours = misses.forecasts?;
    let requests = misses.requests.map(|Miss { median_factor, over_tenfold, .. }| {
        format!(
            " For users' time limits those figures are {median_factor:.1} and {}.",
            whole_percent(over_tenfold)
        )
    });
    Some(format!(
        "Over the last {} jobs, the median forecast misses a job's runtime by a factor of {:.1}, and {} miss by more than ten.{}",
        count(misses.jobs),
        ours.median_factor,
        whole_percent(ours.over_tenfold),
        requests.unwrap_or_default()
    ))
}

pub(super) fn sections(
    forecasts: &Result<ForecastQuality<'_>, runtime_ml::Error>,
) -> Result<Vec<Section>> {
    let section = Section::new("How good are the forecasts?");
    let forecasts = match forecasts {
        Ok(forecasts) => forecasts,
        Err(error) => return Ok(vec![section.left_out(format!("the log is {error}"))]),
    };
    let text = format!(
        "The last {} jobs were forecast as they were submitted. “learned” is the default predictor, and goes on \
         learning as jobs end. “paper” is a model fitted once to the earlier jobs, and “last-two” is the mean of \
         the user's last two runtimes. The learned bound should hold for 90% of the jobs, and its median for half.",
        count(forecasts.learned().len()),
    );
    let section =
        section.text(text).table(Accuracy::from(forecasts.scorecard.clone()).main_table());
    let section = section
        .chart(against_actual(forecasts.learned()))?
        .chart(calibration(forecasts.learned()))?;
    Ok(vec![section, by_length(forecasts)?, importance(&forecasts.importance)?])
}

fn against_actual(forecasts: &[(&Job, Forecast)]) -> Chart {
    const CELLS: usize = 44;
    let pairs = || {
        forecasts.iter().map(|(job, forecast)| [job.outcome.runtime.as_f64(), forecast.median()])
    };
    let longest = pairs().flatten().fold(60.0, f64::max);
    let mut counts = [[0_u32; CELLS]; CELLS];
    for pair in pairs() {
        let [x, y] = pair.map(|time| ((time.log(longest) * CELLS as f64) as usize).min(CELLS - 1));
        counts[x][y] += 1;
    }
    let [x, y] = ["actual runtime", "forecast"].map(|title| Axis::log_durations(title, longest));
    let mut chart = Chart::new("Forecast against actual runtime", x, y);
    let most = f64::from(counts.into_iter().flatten().max().unwrap_or(1));
    let cell = |index: usize| {
        longest.powf(index as f64 / CELLS as f64)..longest.powf((index + 1) as f64 / CELLS as f64)
    };
    for (x, column) in counts.iter().enumerate() {
        for (y, &jobs) in column.iter().enumerate().filter(|&(_, &jobs)| jobs > 0) {
            let darkness = f64::from(jobs).ln_1p() / most.ln_1p();
            chart.rectangle(cell(x), cell(y), Colour::BLUE.tint(0.08 + 0.92 * darkness * darkness));
        }
    }
    chart.thin_line([(1.0, 1.0), (longest, longest)], Colour::ORANGE);
    chart.key("darker is more jobs", Colour::BLUE);
    chart.key("exactly right", Colour::ORANGE);
    chart
}

fn calibration(forecasts: &[(&Job, Forecast)]) -> Chart {
    let jobs = forecasts.len() as f64;
    let size = forecasts.len().div_ceil(12).max(20);
    let mut chart = Chart::new(
        "Calibration: jobs that ended in time",
        Axis::numbers("jobs scored", 0.0..jobs),
        Axis::shares("", 0.0..1.0),
    );
    let bound: fn(Forecast) -> f64 = |forecast| forecast.upper().unwrap_or(forecast.median());
    for (name, level, figure, colour) in [
        ("within the bound", 0.9, bound, Colour::BLUE),
        ("within the median", 0.5, |f| f.median(), Colour::GREEN),
    ] {
        let steps = forecasts.chunks(size).enumerate().flat_map(|(index, chunk)| {
            let within = chunk
                .iter()
                .filter(|&&(job, forecast)| job.outcome.runtime.as_f64() <= figure(forecast));
            let share = within.count() as f64 / chunk.len() as f64;
            [index * size, index * size + chunk.len()].map(|x| (x as f64, share))
        });
        chart.thin_line([(0.0, level), (jobs, level)], Colour::ORANGE);
        chart.line(steps, colour);
        chart.key(name, colour);
    }
    chart.key("aim", Colour::ORANGE);
    chart
}

fn by_length(forecasts: &ForecastQuality<'_>) -> Result<Section> {
    let scores: Vec<_> = forecasts
        .evaluations
        .iter()
        .map(|(model, evaluation)| (model, evaluation.by_length()))
        .collect();
    let lengths: Vec<Length> = scores[0].1.iter().map(|class| class.0).collect();
    let largest = scores
        .iter()
        .flat_map(|model| &model.1)
        .fold(0.0, |largest, class| class.1.log_mae.max(largest));
    let errors = Axis::numbers("mean absolute error of ln(1 + seconds)", 0.0..largest * 1.05);
    let mut chart =
        Chart::new("Error by actual runtime", errors, Axis::names("", &lengths).downwards());
    let colours = [Colour::GREY, Colour::ORANGE, Colour::GREEN, Colour::BLUE];
    let thickness = 0.8 / scores.len() as f64;
    for (place, ((model, classes), &colour)) in
        scores.iter().zip(&colours[colours.len() - scores.len()..]).enumerate()
    {
        chart.key(model.to_string(), colour);
        for (row, (_, scores)) in classes.iter().enumerate() {
            let top = row as f64 - 0.4 + place as f64 * thickness;
            chart.rectangle(0.0..scores.log_mae, top..top + thickness, colour);
        }
    }

    let header = scores.iter().map(|(model, _)| format!("{model} too short"));
    let mut table =
        Table::new(1, ["actual runtime".into(), "jobs".into()].into_iter().chain(header));
    for (row, (length, class)) in scores[0].1.iter().enumerate() {
        let shares = scores
            .iter()
            .map(|model| or_dash(model.1.get(row), |class| percent(class.1.underestimated)));
        table.row([length.to_string(), count(class.jobs)].into_iter().chain(shares));
    }
    let text = "An error of 0.7 is a factor of two. Jobs that turn out long are more often underestimated by any \
                model, which is why reservations are still made by the time limits.";
    Ok(Section::new("Error by job length").text(text).chart(chart)?.table(table))
}

fn importance(importance: &[Importance]) -> Result<Section> {
    let section = Section::new("What tells a job's runtime?");
    let telling = importance.iter().filter(|feature| feature.r2_fall > 2e-3).take(8);
    let bars: Vec<_> =
        telling.map(|feature| (feature.feature.to_string(), feature.r2_fall)).collect();
    if bars.is_empty() {
        return Ok(section.left_out("nothing on the submit line predicts these runtimes"));
    }
    let text = "How much of the variance “paper” stops explaining when one field of the submissions is shuffled. \
                “learned” also uses each user's latest jobs.";
    section.text(text).chart(Chart::bars(
        "Feature importance",
        |range| Axis::numbers("fall in R²", range),
        &bars,
    ))
}
