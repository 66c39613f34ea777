//! What the served files held when they were last read well. All of it is in the server's own memory.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use gnn_data::{Condition, DataFolder, Encoding, ItemOptions, ItemTable, Source, Vectors, read_ids};
use gnn_graph::{Item, Seed};
use gnn_recommend::{ListOptions, Model, Subject, user_table};

use crate::Error;

/// What a file is for, and how to read it.
#[derive(Clone)]
pub enum Role {
    Model,
    Items(ItemOptions),
    Vectors,
    Users(ItemOptions),
    Allow(Option<Encoding>),
    Deny(Option<Encoding>),
}

impl Role {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Items(_) => "items",
            Self::Vectors => "item_vectors",
            Self::Users(_) => "users",
            Self::Allow(_) => "allow",
            Self::Deny(_) => "deny",
        }
    }
}

/// What every state of the files has to serve.
#[derive(Default)]
pub struct Rules {
    pub conditions: Vec<Condition>,
    /// The quotas of every list, and the shaping and fallback of a request that names none.
    pub defaults: ListOptions,
    /// Makes approximate search the default, and builds the index of a model without one.
    pub index: Option<Seed>,
    /// Where the files of public sets are, if not in the usual folder.
    pub data_folder: Option<DataFolder>,
}

impl Rules {
    /// A folder is refused: no change of its parts shows when a new export is whole.
    pub fn source(&self, argument: &Path) -> Result<Source, Error> {
        if argument.is_dir() {
            return Err(Error::Folder(argument.into()));
        }
        Ok(match &self.data_folder {
            Some(folder) => Source::parse_in(argument.as_os_str(), folder),
            None => Source::parse(argument.as_os_str()),
        }?)
    }
}

#[derive(Clone)]
pub struct Contents {
    /// With the items file laid over its table.
    pub model: Arc<Model>,
    pub items: Option<Arc<ItemTable>>,
    pub vectors: Option<Arc<Vectors>>,
    pub users: Option<Arc<ItemTable>>,
    /// The model's own table of users, over which each state of that file is laid.
    stored_users: Option<Arc<ItemTable>>,
    pub allow: Option<Arc<[String]>>,
    pub deny: Option<Arc<[String]>>,
    pub takes_histories: bool,
    pub explains: bool,
    /// The Unix time of the model's newest row, if its rows have times.
    pub newest_row: Option<i64>,
    /// When each file was written, by the name of its role.
    pub written: BTreeMap<&'static str, SystemTime>,
}

impl Contents {
    pub fn of_model(path: &Path, rules: &Rules) -> Result<Self, Error> {
        let mut model = Model::load(path)?;
        if let Some(seed) = rules.index.filter(|_| model.index_recall().is_none()) {
            model = model.with_index(seed)?;
        }
        model.warm_up()?;
        // Trying tells this of any kind of model, and prepares what the first such request would wait for.
        let user = model.known_users().next();
        let items = user.map_or(&[][..], |user| model.interactions().pattern().row(user.index()));
        let item = items.first().copied().map(Item);
        let takes_histories = model.newcomers(&[Vec::from_iter(item)]).is_ok();
        let explains = user.zip(item).is_some_and(|(user, item)| {
            model.reasons(Subject::User(model.users().id(user.0)), model.items().id(item.0), None).is_ok()
        });
        Ok(Self {
            newest_row: model.interactions().present(),
            written: written(&Role::Model, path).into_iter().collect(),
            stored_users: model.user_table().cloned().map(Arc::new),
            model: model.into(),
            items: None,
            vectors: None,
            users: None,
            allow: None,
            deny: None,
            takes_histories,
            explains,
        })
    }

    /// The same with what one file holds now.
    pub fn with(mut self, role: &Role, source: &Source, rules: &Rules) -> Result<Self, Error> {
        self.written.extend(source.file().and_then(|path| written(role, path)));
        Ok(match role {
            Role::Model => {
                let path = source.file().expect("a model's source is its path");
                let Self { items, vectors, users, allow, deny, written, .. } = self;
                let own = Self::of_model(path, rules)?;
                Self { items, vectors, users, allow, deny, written, ..own }.with_items()?.with_users()?
            }
            Role::Items(options) => {
                Self { items: Some(ItemTable::read(source, options)?.into()), ..self }.with_items()?
            }
            Role::Vectors => {
                Self { vectors: Some(Vectors::read(source, None)?.into()), ..self }.with_items()?
            }
            Role::Users(options) => {
                Self { users: Some(ItemTable::read(source, &options.clone().of_users())?.into()), ..self }
                    .with_users()?
            }
            Role::Allow(encoding) => Self { allow: Some(read_ids(source, *encoding)?.into()), ..self },
            Role::Deny(encoding) => Self { deny: Some(read_ids(source, *encoding)?.into()), ..self },
        })
    }

    /// The item ids in a file of text, in its order.
    pub fn ids(&self, role: &Role) -> Option<Vec<&str>> {
        Some(match role {
            Role::Model | Role::Vectors | Role::Users(_) => return None,
            Role::Items(_) => self.items.as_ref()?.ids().iter().collect(),
            Role::Allow(_) => self.allow.as_ref()?.iter().map(String::as_str).collect(),
            Role::Deny(_) => self.deny.as_ref()?.iter().map(String::as_str).collect(),
        })
    }

    fn with_items(self) -> Result<Self, Error> {
        let fresh = match (self.items.clone(), self.vectors.clone()) {
            (items, Some(vectors)) => {
                Arc::unwrap_or_clone(items.unwrap_or_default()).with_vectors(vectors).into()
            }
            (Some(items), None) => items,
            (None, None) => return Ok(self),
        };
        Ok(Self { model: Arc::unwrap_or_clone(self.model).with_fresh_items(fresh)?.into(), ..self })
    }

    fn with_users(self) -> Result<Self, Error> {
        let Some(fresh) = &self.users else { return Ok(self) };
        let table = user_table(fresh, self.model.users(), self.stored_users.as_deref())?;
        Ok(Self { model: Arc::unwrap_or_clone(self.model).with_user_table(table).into(), ..self })
    }
}

fn written(role: &Role, path: &Path) -> Option<(&'static str, SystemTime)> {
    Some((role.name(), path.metadata().ok()?.modified().ok()?))
}
