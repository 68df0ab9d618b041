/// Moves the rows whose bin is above `border` behind the others, and returns how many are not.
///
/// Each side keeps its order, so that later passes still read memory forwards. `spare` is as long
/// as `rows`.
pub(crate) fn partition(rows: &mut [u32], spare: &mut [u32], bins: &[u8], border: u8) -> usize {
    let (mut left, mut right) = (0, 0);
    for index in 0..rows.len() {
        // The row is written to both sides and one moves on: a branch would often be mispredicted.
        let row = rows[index];
        let goes_right = usize::from(bins[row as usize] > border);
        rows[left] = row;
        spare[right] = row;
        left += 1 - goes_right;
        right += goes_right;
    }
    rows[left..].copy_from_slice(&spare[..right]);
    left
}
