use std::collections::HashMap;
use std::fmt;

#[derive(Debug, Clone)]
pub struct Cart<'a> {
    items: HashMap<&'a str, u32>,
    #[allow(dead_code)]
    pub(crate) owner: Option<String>,
    limit: Vec<Box<Limit>>,
    notes: (u8, u8),
}

enum Size {
    Small,
    Medium(u32, u32),
    Large { by: Option<u32> },
    Huge = 4,
}

#[cfg(test)]
mod checks {
    fn adds() { assert!(true); }
}

impl<'a> Cart<'a> {
    /// Puts an item in the cart.
    #[inline]
    pub fn add(&mut self, name: &'a str, count: u32) -> Result<(), Error> {
        if count == 0 || name.is_empty() {
            return Err(Error::new("bad item"));
        }
        let before = self.items.get(name).copied().unwrap_or(0);
        self.items.insert(name, before + count);
        println!("added {}", r#"raw
        "#);
        self.check()?;
        Ok(())
    }

    fn size(count: u32) -> Size {
        match count {
            0..=9 => Size::Small,
            n if n < 50 && n % 2 == 0 => Size::Medium(n, 1),
            50..=99 => {
                log(count);
                Size::Large { by: None }
            }
            _ => Size::Huge,
        }
    }

    const fn limit() -> u32 { 100 }

    fn is_empty(&self) -> bool { self.items.is_empty() }
}

fn total(cart: &Cart) -> u32 {
    let mut sum = 0;
    for (name, count) in &cart.items {
        let mut price = price_of(name, |p| p + 1);
        price -= price / 10;
        /* rounding
           is the buyer's */
        sum += price * count;
        log(sum);
    }
    sum
}
