//! Which site factor `site-predictive` adds.

use std::fmt;

/// A form of [site factor](crate::policy::SiteFactor), and how much say it has.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub struct FactorRule {
    /// What the factor goes by.
    pub form: FactorForm,
    /// Its range, as a multiple of the site's weights for age, fair share and size: above 0, and at
    /// most [`MAX_STRENGTH`](Self::MAX_STRENGTH).
    pub strength: f64,
}

/// What a site factor goes by. Under both forms, short and small jobs rise first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum FactorForm {
    /// A job's wait over its length and size. It keeps the longest waits short, but so lifts the
    /// backlog of a heavy user, whom fair share means to keep waiting.
    Urgency,
    /// Mostly a job's length and size. Its wait counts for little until it nears the longest.
    Brevity,
}

impl FactorRule {
    /// Beyond this, the site's own weights have no say left.
    pub const MAX_STRENGTH: f64 = 10.0;
    /// The usual rule for a site without fair share.
    pub const URGENCY: Self = Self { form: FactorForm::Urgency, strength: 1.0 };
    /// The usual rule for a site with fair share.
    pub const BREVITY: Self = Self { form: FactorForm::Brevity, strength: 1.5 };
}

impl fmt::Display for FactorRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let form = match self.form {
            FactorForm::Urgency => "urgency",
            FactorForm::Brevity => "brevity",
        };
        write!(f, "{form} at strength {}", self.strength)
    }
}
