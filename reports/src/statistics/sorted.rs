//! Order statistics, which a few wild samples can't move.

/// Finite numbers in rising order; never empty.
pub struct Sorted(Vec<f64>);

impl Sorted {
    /// None if `values` has no finite number.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.into_iter().filter(|value| value.is_finite()).collect();
        values.sort_unstable_by(f64::total_cmp);
        (!values.is_empty()).then_some(Self(values))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The value that `share` of the numbers lie below, by linear interpolation.
    pub fn quantile(&self, share: f64) -> f64 {
        let place = share * (self.0.len() - 1) as f64;
        let (below, above) = (self.0[place.floor() as usize], self.0[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }

    /// The least and the greatest, once `outside` numbers are left out at each end.
    pub fn ends_without(&self, outside: usize) -> (f64, f64) {
        (self.0[outside], self.0[self.0.len() - 1 - outside])
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }
}
