//! The parts of an answer as data for other programs, with times in seconds.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::{Lack, ProgramForecast, Unknown};

impl Serialize for Unknown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (lacks, programs) = match &self.lack {
            Lack::History => ("history", &[][..]),
            Lack::Programs(programs) => ("programs", &programs[..]),
            Lack::Overhead => ("overhead", &[][..]),
        };
        let mut fields = serializer.serialize_struct("Unknown", 3)?;
        fields.serialize_field("lacks", lacks)?;
        fields.serialize_field("programs", programs)?;
        fields.serialize_field("not_before", &self.not_before.as_f64())?;
        fields.end()
    }
}

/// With the number of its tasks, and not their places.
impl Serialize for ProgramForecast {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("ProgramForecast", 7)?;
        fields.serialize_field("name", &self.name)?;
        fields.serialize_field("tasks", &self.tasks.len())?;
        fields.serialize_field("ended", &self.ended)?;
        fields.serialize_field("running", &self.running)?;
        fields.serialize_field("likely_end", &self.likely_end.as_f64())?;
        fields.serialize_field("critical", &self.critical)?;
        fields.serialize_field("critical_time", &self.critical_time)?;
        fields.end()
    }
}
