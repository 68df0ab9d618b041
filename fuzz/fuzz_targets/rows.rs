//! The row splitter, beside the csv crate.

#![no_main]

use trace_formats::job_csv;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The first cell makes a row a job, whatever the others hold. Carriage returns and marks of byte
    // order are changed before rows are split.
    let text = text.replace(['\0', '\r', '\u{feff}'], "");
    let names: Vec<String> = text.split('~').take(20).map(|name| format!("u{name}x")).collect();
    for delimiter in [b',', b';', b'\t'] {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["submit", "user", "note", "runtime", "procs"]).unwrap();
        for name in &names {
            writer.write_record(["5", name, &name[1..name.len() - 1], "60", "2"]).unwrap();
        }
        let log = job_csv::read(&writer.into_inner().unwrap()[..], &Default::default()).unwrap();
        let users = log.jobs.iter().map(|job| log.user_name(job.submission.user.unwrap()).unwrap());
        assert_eq!(Vec::from_iter(users), names);
    }
    let _ =
        job_csv::read(format!("submit,user,runtime,procs\n{text}").as_bytes(), &Default::default());
});
