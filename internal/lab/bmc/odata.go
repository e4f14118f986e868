package bmc

import (
	"maps"
	"path"
	"time"
)

// with adds properties to an object, and returns it.
func with(base object, more ...object) object {
	for _, properties := range more {
		maps.Copy(base, properties)
	}
	return base
}

// resource builds a resource from the properties that all have, and its own.
func resource(self, schema, version string, properties ...object) object {
	base := typedLink(self, "#"+schema+"."+version+"."+schema)
	base["Id"], base["Name"] = path.Base(self), path.Base(self)
	return with(base, properties...)
}

func collection(self, schema string, ids ...string) object {
	return with(typedLink(self, "#"+schema+"Collection."+schema+"Collection"), object{
		"Name": schema + " Collection", "Members": linkList(self, ids...), "Members@odata.count": len(ids),
	})
}

func link(target string) object { return object{"@odata.id": target} }

func typedLink(target, odataType string) object {
	return object{"@odata.id": target, "@odata.type": odataType}
}

// links returns a link to each named child, under the child's name.
func links(parent string, children ...string) object {
	properties := make(object, len(children))
	for _, child := range children {
		properties[child] = link(parent + "/" + child)
	}
	return properties
}

func linkList(parent string, children ...string) []object {
	list := make([]object, len(children))
	for i, child := range children {
		list[i] = link(parent + "/" + child)
	}
	return list
}

func action(target string) object { return object{"target": target} }

func describedAction(target, info string) object {
	return object{"target": target, "@Redfish.ActionInfo": info}
}

func parameters(name string, values ...string) []object {
	return []object{{"Name": name, "DataType": "String", "Required": true, "AllowableValues": values}}
}

// choice is a property with the list of values that it can have. The first is its value.
func choice(name string, values ...string) object {
	return object{name: values[0], name + "@Redfish.AllowableValues": values}
}

func settings(owner string) object {
	return object{"@Redfish.Settings": object{"@odata.type": "#Settings.v1_3_5.Settings", "SettingsObject": link(owner + "/Settings")}}
}

func healthy() object {
	return object{"State": "Enabled", "Health": "OK", "HealthRollup": "OK", "Conditions": []object{}}
}

func resetActionInfo(owner string, types []string) object {
	return resource(owner+"/ResetActionInfo", "ActionInfo", "v1_1_2", object{"Parameters": parameters("ResetType", types...)})
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05-07:00") }

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
