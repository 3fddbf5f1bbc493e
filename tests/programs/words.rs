// Spends its time in generics, closures and the standard library.
use std::collections::{BTreeMap, HashMap};

#[inline(never)]
fn count(limit: u64) -> HashMap<String, u64> {
    let mut counts = HashMap::new();
    for word in (0..limit).map(|i| format!("w{}", i * 7919 % 50021)) {
        *counts.entry(word).or_insert(0) += 1;
    }
    counts
}

fn main() {
    let sorted: BTreeMap<_, _> = count(600_000).into_iter().collect();
    assert!(sorted.len() > 1);
}
