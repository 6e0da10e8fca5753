package main

import (
	"cmp"
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// describe writes all that users can reach as Go declarations without bodies: the exported names,
// and any unexported or internal type that those mention.
func (m *module) describe() (string, error) {
	d := description{outlines: map[string]*outline{}, homes: map[*types.Package]*types.Package{}}
	var exported []types.Object
	for _, path := range m.public {
		pkg, err := m.Import(path)
		if err != nil {
			return "", err
		}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				exported = append(exported, d.behindAlias(object))
			}
		}
	}
	for _, object := range exported {
		d.declare(object)
	}
	var packages []string
	for _, path := range slices.Sorted(maps.Keys(d.outlines)) {
		source, err := format.Source([]byte(d.outlines[path].source()))
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		packages = append(packages, string(source))
	}
	return strings.Join(packages, "\n"), nil
}

type description struct {
	outlines map[string]*outline // by import path
	// homes has the public package that stands for an internal one.
	homes map[*types.Package]*types.Package
}

// behindAlias returns the internal type that a public alias of the same name stands for, or else the object itself.
// Such a type is described as the public package's own. Users cannot tell the difference, and apidiff cannot follow it.
func (d description) behindAlias(object types.Object) types.Object {
	alias, isAlias := object.Type().(*types.Alias)
	if !isAlias || alias.Obj() != object || object.Pkg() == nil || isInternal(object.Pkg().Path()) {
		return object
	}
	target, named := alias.Rhs().(interface{ Obj() *types.TypeName })
	if !named || target.Obj().Name() != object.Name() || !isInternal(target.Obj().Pkg().Path()) {
		return object
	}
	d.homes[target.Obj().Pkg()] = object.Pkg()
	return target.Obj()
}

func (d description) home(pkg *types.Package) *types.Package { return cmp.Or(d.homes[pkg], pkg) }

type outline struct {
	pkg          *types.Package
	imports      map[string]bool
	declarations map[string]string // by name
}

func (o *outline) source() string {
	text := fmt.Sprintf("package %s // import %q\n\n", o.pkg.Name(), o.pkg.Path())
	text += strings.Join(slices.Sorted(maps.Keys(o.imports)), "") + "\n"
	for _, name := range slices.Sorted(maps.Keys(o.declarations)) {
		text += o.declarations[name]
	}
	return text
}

// qualify names an imported package. An internal one may have the same name as a public one.
func (o *outline) qualify(pkg *types.Package) string {
	if pkg == o.pkg {
		return ""
	}
	name, alias := pkg.Name(), ""
	if isInternal(pkg.Path()) {
		name = "internal_" + name
		alias = name
	}
	o.imports[fmt.Sprintf("import %s %q\n", alias, pkg.Path())] = true
	return name
}

func (d description) declare(object types.Object) {
	object = d.behindAlias(object)
	pkg, name := d.home(object.Pkg()), object.Name()
	if pkg == nil || !inModule(pkg.Path()) {
		return
	}
	o := d.outlines[pkg.Path()]
	if o == nil {
		o = &outline{pkg: pkg, imports: map[string]bool{}, declarations: map[string]string{}}
		d.outlines[pkg.Path()] = o
	}
	if _, begun := o.declarations[name]; begun {
		return
	}
	o.declarations[name] = ""
	spell := func(t types.Type) string {
		d.declareMentioned(t)
		return types.TypeString(t, func(pkg *types.Package) string { return o.qualify(d.home(pkg)) })
	}
	var text string
	switch object := object.(type) {
	case *types.Const:
		typed := spell(object.Type())
		if strings.HasPrefix(typed, "untyped") {
			typed = ""
		}
		text = fmt.Sprintf("const %s %s = %s\n", name, typed, object.Val().ExactString())
	case *types.Var:
		text = fmt.Sprintf("var %s %s\n", name, spell(object.Type()))
	case *types.Func:
		text = "func " + name + strings.TrimPrefix(spell(object.Type()), "func")
		if object.Signature().TypeParams().Len() > 0 {
			text += " {}" // The type checker insists.
		}
		text += "\n"
	case *types.TypeName:
		if alias, ok := object.Type().(*types.Alias); ok {
			text = fmt.Sprintf("type %s = %s\n", name, spell(alias.Rhs()))
		} else {
			text = "type " + spell(object.Type()) + " " + definition(object.Type().(*types.Named), spell)
		}
	}
	o.declarations[name] = text
}

// definition spells what a type is made of, and its methods. Promoted fields and methods come with embedded fields.
func definition(named *types.Named, spell func(types.Type) string) string {
	var text string
	if s, ok := named.Underlying().(*types.Struct); ok {
		text = "struct {\n" + fields(s, spell) + "}\n"
	} else {
		text = spell(named.Underlying()) + "\n"
	}
	byName := func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) }
	for _, method := range slices.SortedFunc(named.Methods(), byName) {
		if method.Exported() {
			receiver := spell(method.Signature().Recv().Type())
			text += fmt.Sprintf("func (%s) %s%s\n", receiver, method.Name(), strings.TrimPrefix(spell(method.Type()), "func"))
		}
	}
	return text
}

// fields spells unexported fields as one blank field, since all that users see of them is whether == compiles.
func fields(s *types.Struct, spell func(types.Type) string) (text string) {
	hidden := ""
	for i := range s.NumFields() {
		field, tag := s.Field(i), s.Tag(i)
		if tag != "" {
			tag = "`" + tag + "`"
		}
		switch {
		case field.Embedded() && (field.Exported() || promotes(field.Type())):
			text += fmt.Sprintln(spell(field.Type()), tag)
		case field.Exported():
			text += fmt.Sprintln(field.Name(), spell(field.Type()), tag)
		case types.Comparable(s):
			hidden = "_ struct{}\n"
		default:
			hidden = "_ func()\n"
		}
	}
	return text + hidden
}

// promotes reports whether an embedded type has an exported field or method.
func promotes(t types.Type) bool {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	for _, receiver := range []types.Type{t, types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				return true
			}
		}
	}
	s, ok := t.Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(s.Fields()), func(field *types.Var) bool {
		return field.Exported() || field.Embedded() && promotes(field.Type())
	})
}

func (d description) declareMentioned(t types.Type) {
	switch t := t.(type) {
	case *types.Alias:
		d.declare(t.Obj())
	case *types.Named:
		d.declare(t.Obj())
		for argument := range t.TypeArgs().Types() {
			d.declareMentioned(argument)
		}
	case *types.Map:
		d.declareMentioned(t.Key())
		d.declareMentioned(t.Elem())
	case interface{ Elem() types.Type }:
		d.declareMentioned(t.Elem())
	case *types.Signature:
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			d.declareMentioned(v.Type())
		}
	case *types.Interface:
		for method := range t.Methods() {
			d.declareMentioned(method.Type())
		}
	}
}
