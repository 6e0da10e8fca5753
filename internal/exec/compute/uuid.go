package compute

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const uuidName = "arrow.uuid"

// uuidType is arrow-go's own type where the program has that. Its package is not imported here, since it links Parquet and HTTP.
func uuidType() arrow.DataType {
	if registered := arrow.GetExtensionType(uuidName); registered != nil {
		return registered
	}
	const uuidBytes = 16
	return &plainUUID{arrow.ExtensionBase{Storage: &arrow.FixedSizeBinaryType{ByteWidth: uuidBytes}}}
}

type (
	plainUUID  struct{ arrow.ExtensionBase }
	plainUUIDs struct{ array.ExtensionArrayBase }
)

func (*plainUUID) ArrayType() reflect.Type { return reflect.TypeFor[plainUUIDs]() }
func (*plainUUID) ExtensionName() string   { return uuidName }
func (*plainUUID) Serialize() string       { return "" }

func (*plainUUID) ExtensionEquals(other arrow.ExtensionType) bool {
	return other.ExtensionName() == uuidName
}

func (t *plainUUID) Deserialize(arrow.DataType, string) (arrow.ExtensionType, error) { return t, nil }
