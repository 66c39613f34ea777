use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;
use gnn_data::{Encoding, GraphData, GraphOptions, IdMap, TableOptions, Vectors};
use gnn_graph::{Parallel, Walker};

use super::{TextFlags, check_paths, source};
use crate::console::{Console, counted};

/// A file of edges and how to read it.
#[derive(Args)]
pub struct GraphInput {
    /// A table of edges, a .gml, .graphml, .gexf, .net, .mtx or .npz file, - for standard input, or a dataset such as @karate
    #[arg(help_heading = None)]
    pub edges: PathBuf,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    flags: GraphFlags,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Reading a graph")]
pub struct GraphFlags {
    /// Edges lead only from the first column to the second
    #[arg(long)]
    directed: bool,
    /// The two columns hold different things; their ids become user:ID and item:ID
    #[arg(long)]
    bipartite: bool,
    /// Ignore a column of weights
    #[arg(long)]
    unweighted: bool,
    /// Repeated edges count once, or sum their weights (default: sum if there are weights)
    #[arg(long, value_name = "once|sum")]
    parallel: Option<Parallel>,
    /// The header's name for the sources
    #[arg(long, value_name = "NAME")]
    source_column: Option<String>,
    /// The header's name for the targets
    #[arg(long, value_name = "NAME")]
    target_column: Option<String>,
    /// The header's name for the weights
    #[arg(long, value_name = "NAME")]
    weight_column: Option<String>,
    /// The header's name for the edges' types
    #[arg(long, value_name = "NAME")]
    type_column: Option<String>,
    /// The id of a MatrixMarket file's first row (default: 1, unless the labels count from 0)
    #[arg(long, value_name = "0|1")]
    first_node: Option<usize>,
    /// A table of nodes, with or without edges, and optionally their types
    #[arg(long, value_name = "FILE")]
    pub nodes: Option<PathBuf>,
    /// That table's columns in order, such as node,_,type
    #[arg(long, value_name = "NAMES", requires = "nodes")]
    nodes_columns: Option<String>,
    /// That table's text encoding
    #[arg(long, value_name = "NAME", requires = "nodes")]
    nodes_encoding: Option<Encoding>,
}

impl GraphInput {
    /// Checks that no output would replace an input, then reads.
    pub fn read(
        &self,
        other_inputs: &[Option<&PathBuf>],
        outputs: &[Option<&PathBuf>],
        typed: bool,
        console: Console,
    ) -> Result<GraphData> {
        check_paths(&[&[Some(&self.edges), self.flags.nodes.as_ref()], other_inputs].concat(), outputs)?;
        self.flags.read(&self.edges, &self.text, typed, console)
    }

    /// The same for link prediction, with any file of edges to test on.
    pub fn read_with_test(
        &self,
        test: Option<&PathBuf>,
        other_inputs: &[Option<&PathBuf>],
        outputs: &[Option<&PathBuf>],
        console: Console,
    ) -> Result<GraphData> {
        check_paths(
            &[&[Some(&self.edges), self.flags.nodes.as_ref(), test], other_inputs].concat(),
            outputs,
        )?;
        let options = self.flags.options(&self.text)?;
        read_graph(
            &self.edges,
            &test.map(|test| source(test)).transpose()?.into_iter().fold(options, GraphOptions::test),
            console,
        )
    }
}

impl GraphFlags {
    pub fn are_given(&self) -> bool {
        *self != Self::default()
    }

    /// Reads a path, `-` or `@name`, and says what was understood.
    pub fn read(&self, edges: &Path, text: &TextFlags, typed: bool, console: Console) -> Result<GraphData> {
        read_graph(edges, &self.options(text)?.typed(typed), console)
    }

    fn options(&self, text: &TextFlags) -> Result<GraphOptions> {
        let mut table = text.table_options();
        let named = [
            ("source", &self.source_column),
            ("target", &self.target_column),
            ("weight", &self.weight_column),
            ("type", &self.type_column),
        ];
        for (role, name) in named {
            table = name.iter().fold(table, |table, name| table.column(role, name));
        }
        let mut options = GraphOptions::default().table(table).lists(text.lists);
        options = self.first_node.into_iter().fold(options, GraphOptions::first_node);
        options = options.directed(self.directed).bipartite(self.bipartite).unweighted(self.unweighted);
        options = self.parallel.into_iter().fold(options, GraphOptions::parallel);
        if let Some(nodes) = &self.nodes {
            options = options.nodes(source(nodes)?, side_options(&self.nodes_columns, self.nodes_encoding));
        }
        Ok(options)
    }
}

fn read_graph(edges: &Path, options: &GraphOptions, console: Console) -> Result<GraphData> {
    let data = GraphData::read(&source(edges)?, options)?;
    console.note(data.summary());
    data.summary()
        .warnings()
        .iter()
        .for_each(|warning| console.warn(format_args!("{}: {warning}", edges.display())));
    Ok(data)
}

#[derive(Args)]
pub struct MetaPath {
    /// Keep walks to these node types (author,paper,author) or edge types (wrote,~wrote), over and over
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    metapath: Vec<String>,
}

impl MetaPath {
    pub fn is_given(&self) -> bool {
        !self.metapath.is_empty()
    }

    pub fn walker<'a>(&self, data: &'a GraphData) -> Result<Walker<'a>> {
        if !self.is_given() {
            return Ok(Walker::new(data.graph()));
        }
        let (typed, hops) = data.meta_path(&self.metapath)?;
        Ok(Walker::meta_path(typed, &hops)?)
    }
}

/// The options of a side file, from its own two flags.
pub fn side_options(columns: &Option<String>, encoding: Option<Encoding>) -> TableOptions {
    encoding
        .into_iter()
        .fold(columns.iter().fold(TableOptions::default(), TableOptions::columns), TableOptions::encoding)
}

pub fn read_vectors(path: &Path, encoding: Option<Encoding>, console: Console) -> Result<Vectors> {
    let vectors = Vectors::read(&source(path)?, encoding)?;
    let (rows, width) = (counted(vectors.ids().len(), "vector"), counted(vectors.table().width(), "number"));
    console.note(format_args!(
        "{}: {rows} of {width}, from the id {:?} on",
        path.display(),
        vectors.ids().id(0)
    ));
    let is_fraction = |id: &str| id.parse::<f64>().is_ok_and(|number| number.fract() != 0.0);
    if vectors.ids().iter().take(100).all(is_fraction) {
        console.warn(format_args!(
            "{}: the first column is taken for ids, and holds fractions; add ids, or save a .npy file",
            path.display()
        ));
    }
    Ok(vectors)
}

pub fn find_nodes(wanted: &[String], ids: &IdMap) -> Result<Vec<u32>> {
    let find = |id: &String| {
        ids.index(id.trim())
            .ok_or_else(|| anyhow!("there is no node {id:?}; ids here look like {:?}", ids.id(0)))
    };
    wanted.iter().map(find).collect()
}
