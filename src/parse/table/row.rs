//! One row of a table.

/// A row's cells by title.
pub struct Row<'a>(pub Vec<(&'a str, &'a str)>);

impl<'a> Row<'a> {
    pub fn cell(&self, title: &str) -> Option<&'a str> {
        self.0.iter().find(|(known, _)| *known == title).map(|(_, cell)| *cell)
    }

    /// Empty if the cell is missing or says that there is nothing.
    pub fn get(&self, title: &str) -> &'a str {
        self.cell(title).filter(|cell| !cell.starts_with('<')).unwrap_or_default()
    }
}
