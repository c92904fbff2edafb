//! Finds every occurrence of thousands of literals in one pass, ignoring ASCII case.
//!
//! An Aho-Corasick automaton of this size takes longer to build than a small scan may last, and
//! must visit each byte. Instead, the text is sampled: a few bytes every `STRIDE`, looked up in a
//! set. Each literal enters the set at `STRIDE` consecutive offsets, so wherever it lies in the
//! text, one sample falls on one of them. No occurrence can be missed, and each is then compared whole.

/// A literal shorter than this can't be looked for.
pub(super) const SHORTEST_LITERAL: usize = 4;

/// With a literal this long, a pattern costs the scan next to nothing.
#[cfg(test)]
pub(super) const QUICK_LITERAL: usize = Medium::SPAN;

type Long = Sampler<8, 8, { 1 << 14 }>;
type Medium = Sampler<4, 4, { 1 << 11 }>;
type Short = Sampler<4, 1, { 1 << 11 }>;

const FREQUENCY_BITS: u32 = 18;
/// Samples tested between branches. Their number fits a byte, so no index needs checking.
const GROUP: usize = 255;
pub(super) struct Prefilter {
    literals: Vec<Literal>,
    long: Long,
    medium: Medium,
    /// Slow, and empty unless one of the user's signatures needs it.
    short: Short,
}

pub(super) struct Literal {
    /// In lower case.
    pub text: Vec<u8>,
    /// What to report when it is found.
    pub tag: usize,
}

impl Prefilter {
    pub fn new(literals: Vec<Literal>) -> Self {
        Self {
            long: Sampler::new(&literals, usize::MAX),
            medium: Sampler::new(&literals, Long::SPAN),
            short: Sampler::new(&literals, Medium::SPAN),
            literals,
        }
    }

    /// Calls `found` with the offset and the tag of each occurrence, in no particular order.
    pub fn find(&self, text: &[u8], mut found: impl FnMut(usize, usize)) {
        self.long.find(&self.literals, text, &mut found);
        self.medium.find(&self.literals, text, &mut found);
        self.short.find(&self.literals, text, &mut found);
    }
}

struct Sampler<const WIDTH: usize, const STRIDE: usize, const WORDS: usize> {
    /// A Bloom filter, with all of a sample's bits in one word.
    set: Box<[u64; WORDS]>,
    /// Sorted by word.
    entries: Vec<Entry>,
    /// Where each word's entries start.
    starts: Vec<u32>,
}

struct Entry {
    sample: u64,
    literal: u32,
    offset: u32,
    /// A second sample, from the literal's far end. Many literals share their common words, and
    /// this tells most of them apart without a look at each.
    far_sample: u64,
    far_offset: u32,
}

impl<const WIDTH: usize, const STRIDE: usize, const WORDS: usize> Sampler<WIDTH, STRIDE, WORDS> {
    const SPAN: usize = WIDTH + STRIDE - 1;

    /// Takes the literals that are long enough for it, and shorter than `limit`.
    fn new(literals: &[Literal], limit: usize) -> Self {
        let is_mine = |literal: &Literal| (Self::SPAN..limit).contains(&literal.text.len());
        let mut sampler =
            Self { set: Box::new([0; WORDS]), entries: Vec::new(), starts: Vec::new() };
        if !literals.iter().any(is_mine) {
            return sampler;
        }
        // What is common among the catalogue's messages is common in logs too, and so is avoided.
        let slot = |sample| (hash(sample) >> (64 - FREQUENCY_BITS)) as usize;
        let mut frequency = vec![0_u8; 1 << FREQUENCY_BITS];
        for window in literals.iter().flat_map(|literal| literal.text.windows(WIDTH)) {
            let count = &mut frequency[slot(Self::sample(window))];
            *count = count.saturating_add(1);
        }
        for (literal, index) in literals.iter().zip(0..).filter(|(literal, _)| is_mine(literal)) {
            let samples: Vec<u64> = literal.text.windows(WIDTH).map(Self::sample).collect();
            let commonness = |run: &[u64]| {
                run.iter().map(|&sample| u32::from(frequency[slot(sample)])).sum::<u32>()
            };
            let rarest = samples.windows(STRIDE).zip(0..).min_by_key(|(run, _)| commonness(run));
            for (&sample, offset) in
                rarest.into_iter().flat_map(|(run, start)| run.iter().zip(start..))
            {
                let (word, bits) = Self::place(sample);
                sampler.set[word] |= bits;
                let last = samples.len() as u32 - 1;
                let far_offset = if offset > last / 2 { 0 } else { last };
                let far_sample = samples[far_offset as usize];
                sampler.entries.push(Entry {
                    sample,
                    literal: index,
                    offset,
                    far_sample,
                    far_offset,
                });
            }
        }
        sampler.entries.sort_unstable_by_key(|entry| Self::place(entry.sample).0);
        sampler.starts = vec![0; WORDS + 1];
        sampler
            .entries
            .iter()
            .for_each(|entry| sampler.starts[Self::place(entry.sample).0 + 1] += 1);
        (1..=WORDS).for_each(|index| sampler.starts[index] += sampler.starts[index - 1]);
        sampler
    }

    /// Setting bit 5 folds case. It folds some punctuation too, which the full comparison undoes.
    #[inline(always)]
    fn sample(bytes: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[..WIDTH].copy_from_slice(&bytes[..WIDTH]);
        u64::from_le_bytes(word) | 0x2020_2020_2020_2020 >> (64 - 8 * WIDTH)
    }

    /// A sample's word of the set, and its bits there.
    #[inline(always)]
    fn place(sample: u64) -> (usize, u64) {
        let hash = hash(sample);
        let word = (hash >> (64 - WORDS.ilog2())) as usize;
        // Only the long literals are so many that a second bit saves more than it costs.
        let second = if WIDTH == 8 { 1 << (hash >> 34 & 63) } else { 0 };
        (word, 1 << (hash >> 40 & 63) | second)
    }

    #[inline(always)]
    fn holds(&self, bytes: &[u8]) -> bool {
        let (word, bits) = Self::place(Self::sample(bytes));
        self.set[word] & bits == bits
    }

    fn find(&self, literals: &[Literal], text: &[u8], found: &mut impl FnMut(usize, usize)) {
        if self.entries.is_empty() {
            return;
        }
        let (mut at, mut hits) = (0, [0_u8; GROUP + 1]);
        while let Some(group) = text.get(at..at + GROUP * STRIDE + WIDTH) {
            let mut count = 0_u8;
            for index in 0..GROUP {
                hits[usize::from(count)] = index as u8;
                count += u8::from(self.holds(&group[index * STRIDE..]));
            }
            for &index in &hits[..count.into()] {
                self.compare(literals, text, at + usize::from(index) * STRIDE, found);
            }
            at += GROUP * STRIDE;
        }
        while at + WIDTH <= text.len() {
            if self.holds(&text[at..]) {
                self.compare(literals, text, at, found);
            }
            at += STRIDE;
        }
    }

    #[inline(always)]
    fn compare(
        &self,
        literals: &[Literal],
        text: &[u8],
        at: usize,
        found: &mut impl FnMut(usize, usize),
    ) {
        let sample = Self::sample(&text[at..]);
        let (word, _) = Self::place(sample);
        let entries = self.starts[word] as usize..self.starts[word + 1] as usize;
        for entry in self.entries[entries].iter().filter(|entry| entry.sample == sample) {
            let Some(start) = at.checked_sub(entry.offset as usize) else { continue };
            let far = start + entry.far_offset as usize;
            if text.get(far..far + WIDTH).map(Self::sample) != Some(entry.far_sample) {
                continue;
            }
            let literal = &literals[entry.literal as usize];
            if text
                .get(start..start + literal.text.len())
                .is_some_and(|text| text.eq_ignore_ascii_case(&literal.text))
            {
                found(start, literal.tag);
            }
        }
    }
}

#[inline(always)]
fn hash(sample: u64) -> u64 {
    sample.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
